from faults import Trial, wrong

GREEDY, OFTEN = ({"alpha": "1/N", "epsilon": epsilon} for epsilon in (0.0, 0.1))
UCB = {"explore": "ucb"}
PLUS, PLAIN = {"algo": "dyna_q_plus"}, {"algo": "dyna_q"}

# fmt: off
TRIALS = [
    Trial("ten_armed_testbed", 300, {}, [
        ("greedy_gets_stuck", wrong(GREEDY, epsilon=0.1)),
        ("exploring_pays", wrong(OFTEN, epsilon=0.9)),
        ("four_pulls_in_five_are_optimal", wrong(OFTEN, epsilon=0.0)),
        ("optimism_pays_later", wrong({"init": 5}, init=0.0)),
        ("ucb_earns_more", wrong(UCB, bonus=50.0)),
        ("ucb_spikes", wrong(UCB, explore="epsilon_greedy", epsilon=0.1)),
    ]),
    Trial("dyna_maze", 100, {}, [
        ("planning_saves_steps", wrong({"planning": 50}, planning=0)),
        ("pace_matches", wrong({"planning": 5}, planning=0)),
        ("first_episode_takes_1700_steps", wrong(init=1.0)),
        ("first_episode_is_a_random_walk", wrong(init=1.0)),
    ]),
    Trial("changing_mazes", 40, {}, [
        ("the_bonus_pays", wrong(PLUS, kappa=1.0)),
        ("dyna_q_plus_gets_round", wrong(PLUS, kappa=1.0)),
        ("dyna_q_gets_round", wrong(PLAIN, max_episode_steps=12)),
        ("only_the_bonus_finds_the_shortcut", wrong(PLUS, kappa=0.0)),
    ]),
    Trial("prioritized_sweeping", 40, {}, [
        ("five_to_ten_times_fewer_updates", wrong({"algo": "prioritized_sweeping"}, planning=0)),
        ("also_when_real_steps_count", wrong({"algo": "prioritized_sweeping"}, planning=0)),
    ]),
]
# fmt: on

FINDINGS = {
    ("dyna_maze", "first_episode_takes_1700_steps"),
    ("changing_mazes", "dyna_q_gets_round"),
    ("prioritized_sweeping", "also_when_real_steps_count"),
}
