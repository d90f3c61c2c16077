/* The yardstick: SARSA on the mountain car with 8 tilings of 8 x 8 tiles, every size fixed at compile
 * time, and nothing measured but the steps. 200 runs of 500 episodes; alpha 0.5, no exploration. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef struct { double *of[8]; } Features; /* each tiling's three weights */

static double weights[8][9][9][3];
static uint64_t stream;

static inline double draw(void) {
    uint64_t x = (stream += 0x9E3779B97F4A7C15u);
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return (double)(int64_t)((x ^ x >> 31) >> 11) / 9007199254740992.0;
}

static inline Features features(double place, double speed) {
    Features found;
    unsigned across = (place + 1.2) * (64 / 1.7), up = (speed + 0.07) * (64 / 0.14);
    for (unsigned k = 0; k < 8; k++) found.of[k] = weights[k][(across + k) / 8][(up + 3 * k % 8) / 8];
    return found;
}

static inline double worth(const Features *at, int push) {
    double sum = 0;
    for (int k = 0; k < 8; k++) sum += at->of[k][push];
    return sum;
}

static inline int choose(const Features *at) {
    int push = 0, equal = 1;
    for (int other = 1; other < 3; other++) {
        double lead = worth(at, other) - worth(at, push);
        if (lead > 0) push = other, equal = 1;
        else if (lead == 0 && ++equal * draw() < 1) push = other;
    }
    return push;
}

int main(void) {
    long taken = 0;
    clock_t start = clock();
    for (uint64_t run = 1; run <= 200; run++) {
        stream = run * 0xD1342543DE82EF95u;
        memset(weights, 0, sizeof weights);
        for (int left = 500; left; left--) {
            double place = 0.2 * draw() - 0.6, speed = 0;
            Features here = features(place, speed);
            int push = choose(&here);
            for (int step = 0; step < 5000 && place < 0.5; step++, taken++) {
                speed += 0.001 * (push - 1) - 0.0025 * cos(3 * place);
                speed = speed < -0.07 ? -0.07 : speed > 0.07 ? 0.07 : speed;
                place += speed;
                if (place < -1.2) place = -1.2, speed = 0;
                Features there = features(place < 0.5 ? place : 0.5, speed);
                int next = choose(&there);
                double error = -1 + (place < 0.5 ? worth(&there, next) : 0) - worth(&here, push);
                for (int k = 0; k < 8; k++) here.of[k][push] += 0.5 / 8 * error;
                here = there, push = next;
            }
        }
    }
    printf("%.0f steps/s\n", taken * (double)CLOCKS_PER_SEC / (clock() - start));
}
