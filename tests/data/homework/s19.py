def play(Q, env, alpha, gamma):
    state = env.reset()
    action = env.epsilon_greedy(Q, state)
    reward, done = 0.0, False
    while not done:
        state2, r, terminated, truncated = env.step(action)
        reward += r
        action2 = env.epsilon_greedy(Q, state2)
        predict = Q[state, action]
        target = reward if terminated else reward + gamma * Q[state2, action2]
        Q[state, action] = predict + alpha * (target - predict)
        state, action = state2, action2
        done = terminated or truncated
    return {"score": reward}
