def entrainer(env, policy, num_episodes, alpha=0.05, gamma=0.9):
    """Evaluation d'une politique par differences temporelles."""
    valeurs = [0.0] * env.observation_space.n
    k = 0
    while k < num_episodes:
        etat, _ = env.reset()
        fini = coupe = False
        while not (fini or coupe):
            suivant, recompense, fini, coupe, _ = env.step(policy(etat))
            cible = recompense
            if not fini:
                cible += gamma * valeurs[suivant]
            valeurs[etat] += alpha * (cible - valeurs[etat])
            etat = suivant
        k += 1
    return valeurs
