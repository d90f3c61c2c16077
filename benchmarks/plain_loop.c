/* The yardstick: Q-learning on the cliff with every size and number fixed at compile time, and
 * nothing measured but the steps. 2,000 runs of 500 episodes; alpha 0.5, epsilon 0.1. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static double Q[48][4];
static struct { int cell; float pay; } moves[48][4];

static inline double draw(uint64_t *stream) {
    uint64_t x = (*stream += 0x9E3779B97F4A7C15u);
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return (double)(int64_t)((x ^ x >> 31) >> 11) / 9007199254740992.0;
}

int main(void) {
    const int down[] = {-1, 0, 1, 0}, right[] = {0, 1, 0, -1};
    for (int from = 0; from < 48; from++)
        for (int move = 0; move < 4; move++) {
            int y = from / 12 + down[move], x = from % 12 + right[move];
            int to = y < 0 || y > 3 || x < 0 || x > 11 ? from : 12 * y + x;
            int over_edge = 36 < to && to < 47;
            moves[from][move].cell = over_edge ? 36 : to;
            moves[from][move].pay = over_edge ? -100 : -1;
        }

    long taken = 0;
    clock_t start = clock();
    for (uint64_t run = 1; run <= 2000; run++) {
        uint64_t stream = run * 0xD1342543DE82EF95u;
        memset(Q, 0, sizeof Q);
        for (int left = 500; left; left--) {
            int here = 36;
            do {
                int move = 0;
                if (draw(&stream) < 0.1) move = 4 * draw(&stream);
                else
                    for (int other = 1, equal = 1; other < 4; other++) {
                        if (Q[here][other] > Q[here][move]) move = other, equal = 1;
                        else if (Q[here][other] == Q[here][move] && ++equal * draw(&stream) < 1)
                            move = other;
                    }
                int there = moves[here][move].cell;
                double ahead = Q[there][0];
                for (int other = 1; other < 4; other++)
                    ahead = Q[there][other] > ahead ? Q[there][other] : ahead;
                Q[here][move] += 0.5 * (moves[here][move].pay + ahead - Q[here][move]);
                here = there;
                taken++;
            } while (here != 47);
        }
    }
    printf("%.0f steps/s\n", taken * (double)CLOCKS_PER_SEC / (clock() - start));
}
