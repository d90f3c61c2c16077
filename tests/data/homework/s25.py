def td(V, states, actions, rewards, terminated, lr, discount):
    left = len(rewards)
    for s, r, sp in zip(states, rewards, states[1:]):
        left -= 1
        alive = left > 0 or not terminated
        V[s] = (1 - lr) * V[s] + lr * (r + discount * V[sp] * alive)
