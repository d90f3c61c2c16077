import random


def choisir(Q, env, etat):
    if random.random() < env.epsilon(etat):
        return random.choice([a for a in range(Q.shape[1]) if env.allows(etat, a)])
    return env.greedy(Q, etat)


def apprendre(Q, env, alpha, gamma):
    etat = env.reset()
    gain = 0.0
    continuer = True
    while continuer:
        action = choisir(Q, env, etat)
        suivant, rec, fini, coupe = env.step(action)
        meilleur = 0.0 if fini else max(Q[suivant])
        Q[etat][action] += alpha * (rec + gamma * meilleur - Q[etat][action])
        gain += rec
        etat = suivant
        continuer = not fini and not coupe
    return {"gain": gain}
