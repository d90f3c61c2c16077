import random
import numpy as np


def controle_mc(env, num_episodes, gamma=0.95, epsilon=0.2):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    visites = np.zeros(env.observation_space.n)
    for k in range(num_episodes):
        etat, _ = env.reset()
        trajet, fin = [], False
        while not fin:
            if random.random() < epsilon:
                action = env.action_space.sample()
            else:
                action = int(np.argmax(Q[etat]))
            suivant, r, termine, tronque, _ = env.step(action)
            trajet.append((etat, action, r))
            etat, fin = suivant, termine or tronque
        retour = 0.0
        while trajet:
            etat, action, r = trajet.pop()
            retour = r + gamma * retour
            visites[etat] += 1
            Q[etat, action] += (retour - Q[etat, action]) / visites[etat]
    return Q
