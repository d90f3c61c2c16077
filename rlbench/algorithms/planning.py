"""Planning: each function plays one episode, learns a model from it, and updates Q from the model.

`planning` is the book's n. Sections are those of Sutton and Barto, 2nd edition.
"""

import math

from rlbench.algorithms.acting import Env
from rlbench.algorithms.priority_queue import PriorityQueue
from rlbench.algorithms.schedules import StepSize, step_size
from rlbench.algorithms.world_model import Predecessors, WorldModel
from rlbench.arrays import Floats
from rlbench.compiling import inlined


# fmt: off
@inlined
def update(Q: Floats, env: Env, model: WorldModel, alpha: StepSize, gamma: float,
           s: int, a: int, r: float, s_next: int, terminated: bool) -> None:
    """Q(S, A) += alpha (R + gamma max Q(S', .) - Q(S, A)), from a real or a simulated step."""
    target = r if terminated else r + gamma * env.max_value(Q, s_next)
    Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])
    model.update_count[0] += 1


@inlined
def dyna_q(Q: Floats, env: Env, model: WorldModel,
           alpha: StepSize, gamma: float, planning: int) -> None:
    """Q-learning on each real step, and then on steps replayed from the model. Section 8.2."""
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        update(Q, env, model, alpha, gamma, s, a, r, s_next, terminated)
        model.remember(s, a, r, s_next, terminated)
        for _ in range(planning):
            x, b = model.known_pair(env.random())
            reward, x_next, ends = model.recall(x, b)
            update(Q, env, model, alpha, gamma, x, b, reward, x_next, ends)
        if terminated or truncated:
            break
        s = s_next


@inlined
def dyna_q_plus(Q: Floats, env: Env, model: WorldModel,
                alpha: StepSize, gamma: float, planning: int, kappa: float) -> None:
    """Dyna-Q that plans with a bonus for what it has not tried in tau steps. Section 8.3."""
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        update(Q, env, model, alpha, gamma, s, a, r, s_next, terminated)
        model.assume_staying(env, s)
        model.remember(s, a, r, s_next, terminated)
        for _ in range(planning):
            x, b = model.known_pair(env.random())
            reward, x_next, ends = model.recall(x, b)
            bonus = kappa * math.sqrt(model.tau(x, b))
            update(Q, env, model, alpha, gamma, x, b, reward + bonus, x_next, ends)
        if terminated or truncated:
            break
        s = s_next


@inlined
def prioritized_sweeping(Q: Floats, env: Env, model: WorldModel,
                         leading: Predecessors, queue: PriorityQueue,
                         alpha: StepSize, gamma: float, planning: int, theta: float) -> None:
    """Updates the pairs whose values would change most, working back from each. Section 8.4."""
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        model.remember(s, a, r, s_next, terminated)
        leading.link(s, a, s_next, terminated)
        P = abs((r if terminated else r + gamma * env.max_value(Q, s_next)) - Q[s, a])
        if planning == 0:  # the book's would learn nothing
            update(Q, env, model, alpha, gamma, s, a, r, s_next, terminated)
        elif theta < P:
            queue.enqueue(s, a, P)
        for _ in range(planning):
            if queue.is_empty():
                break
            x, b = queue.dequeue()
            reward, x_next, ends = model.recall(x, b)
            update(Q, env, model, alpha, gamma, x, b, reward, x_next, ends)
            value = env.max_value(Q, x)
            s_bar, a_bar = leading.first_into(x)
            while s_bar >= 0:
                P = abs(model.reward[s_bar, a_bar] + gamma * value - Q[s_bar, a_bar])
                if theta < P:
                    queue.enqueue(s_bar, a_bar, P)
                s_bar, a_bar = leading.next_after(s_bar, a_bar)
        if terminated or truncated:
            break
        s = s_next
