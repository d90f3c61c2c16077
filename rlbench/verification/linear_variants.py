"""Known ways to depart from a method that works on weights."""

from functools import partial
from typing import Any

import numpy as np

from rlbench.verification import linear_rules as rules
from rlbench.verification.variants import ONE_ENTRY, Variant

_TRUE_ONLINE, _TRACES = "true_online_td true_online_sarsa", "td_lambda sarsa_lambda"
_STEPPING = f"{ONE_ENTRY} emphatic_td tdc"
_SEMI_GRADIENT = {f"td0 sarsa {_TRACES}": "", "q_learning": "max"}

_DUTCH = "The dutch trace is z = gamma lam z + (1 - alpha gamma lam z . x) x, with the old z."
_CORRECTED = "The step is alpha (delta + V - V_old) z - alpha (V - V_old) x."
_TDC = "The step is alpha rho (delta x - gamma x' (x . v)), and x' is 0 at termination."
_AT_ONCE = "Both updates use w and v as they were before the step."
_EMPHASIS = "M = 1 + gamma rho M, with the ratio of the step before."
_EQUATIONS = "Each step adds x (x - gamma x')^T to A, and R x to b, for the whole run."
_ONCE = "Compute the error once, before the loop: each weight that moves changes the values."

_on_features = partial(Variant, needs_features=True)
_true_online = partial(Variant, of=_TRUE_ONLINE, rule=rules.true_online)
_lstd = partial(Variant, of="lstd", rule=rules.least_squares)
_tdc = partial(Variant, of="tdc", rule=rules.gradient_td)
_emphatic = partial(Variant, of="emphatic_td", rule=rules.emphatic)


def _ones(i: Any, x: Any, size: int) -> tuple[Any, Any]:
    return i, np.ones(x.shape)


def _everywhere(i: Any, x: Any, size: int) -> tuple[Any, Any]:
    return np.indices((len(i), size))[1], np.ones((len(i), size))


def _by_state(i: Any, x: Any, size: int) -> tuple[Any, Any]:
    return np.arange(len(i))[:, None], np.ones((len(i), 1))


# fmt: off
LINEAR_VARIANTS = [
    _lstd("another solution", "It solves the same equations with a ridge, or by least squares, "
          "which is sound. The reference leaves as it is what they leave open.", is_fair=True),
    _lstd("waiting for an inverse", "It leaves the weights alone until A has an inverse, which "
          "never happens if the features are linearly dependent, as tiles are.", flaws="waits",
          is_fair=True, needs_features=True),
    _tdc("ratio on delta alone", "It steps v by beta (rho delta - x . v) x, which is sound. The "
         "reference has rho on both terms, as the book does.", flaws="ratio_on_delta",
         is_fair=True),

    _on_features("feature left out of the gradient", "The gradient of w . x is x, so each weight "
                 "moves by the step times its own feature.", _STEPPING, slip=_ones),
    _on_features("traces add 1 in place of x", "Each trace grows by its own feature.", "E",
                 slip=_ones),
    _on_features("features taken to be 1", "A value is the sum of w[i] * x, and each weight moves "
                 "in proportion to its x. Even a tile's is not 1.", slip=_ones, flaws="in_values"),
    _on_features("every weight moves alike", "Multiply the step by the state's features.",
                 _STEPPING, slip=_everywhere),
    _on_features("weights indexed by state", "The weights are by feature: move w[i] for each i, x "
                 "in features(V, s).", _STEPPING, slip=_by_state),
    _on_features("traces kept by state", "There is a trace for each weight: add x to E[i] for each "
                 "i, x in features(V, s).", "E", slip=_by_state),
    _on_features("traces kept by state", "A visit replaces the traces of the state's features, "
                 "which other states share. Import `features`, and keep a trace for each weight.",
                 "trace", rule=rules.backward_view, flaws="by_state"),
    _on_features("feature applied twice", "`V[s] += change` already multiplies by x, and w[i] "
                 "needs it once.", slip=lambda i, x, size: (i, x * x)),
    *(_on_features("step divided among the features", "Use alpha as it is. With tilings, x is "
                   "already scaled so as to divide it.", "alpha", slip=slip)
      for slip in (lambda i, x, size: (i, x / x.shape[1]),
                   lambda i, x, size: (i, x / (x * x).sum(axis=1, keepdims=True)))),
    _on_features("value recomputed during the update", _ONCE, ONE_ENTRY, flaws="rereading_value"),
    _on_features("terminal value set to 0", "A terminal state may share its weights with others. "
                 "Leave them, and make the last target the reward alone.", "td0 td_lambda",
                 rule=rules.semi_gradient, flaws="zeroed"),
    *(variant for of, target in _SEMI_GRADIENT.items() for variant in (
        _on_features("value recomputed during the update", _ONCE, of, rule=rules.semi_gradient,
                     flaws=f"rereading {target}"),
        Variant("full gradient in place of the semi-gradient", "The target counts as fixed: step "
                "along x, not x - gamma x'. That would be the residual-gradient method.", of,
                rule=rules.semi_gradient, flaws=f"residual {target}"),
        Variant("next state updated", "The gradient is the features of the state that the step "
                "left.", of, rule=rules.semi_gradient, flaws=f"next_features {target}"),
    )),

    _true_online("dutch term missing", _DUTCH, flaws="not_dutch"),
    *(_true_online("wrong dutch term", _DUTCH, flaws=flaw)
      for flaw in ("undecayed", "no_alpha", "decayed_twice", "elementwise")),
    *(_true_online("true online correction missing", _CORRECTED, flaws=flaw)
      for flaw in ("no_drift", "no_last_term")),
    _true_online("correction's sign flipped", _CORRECTED, flaws="last_term_added"),
    *(_true_online("wrong V_old", "After each step, V_old is the next state's value as it was "
                   "before the update.", flaws=flaw) for flaw in ("old_is_own", "old_stays")),

    _lstd("equations restart with each episode", _EQUATIONS, flaws="restarting"),
    _lstd("A transposed", _EQUATIONS, flaws="transposed"),
    _lstd("next features added", _EQUATIONS, flaws="added"),
    _lstd("full gradient in place of the semi-gradient", _EQUATIONS, flaws="residual"),

    _tdc("gradient correction missing", _TDC, flaws="uncorrected"),
    _tdc("correction's sign flipped", _TDC, flaws="added"),
    *(_tdc("wrong gradient correction", _TDC, flaws=flaw)
      for flaw in ("undiscounted", "along_x", "past_the_end", "correction_unweighted")),
    _tdc("GTD2 in place of TDC", _TDC, flaws="gtd2"),
    _tdc("second weights updated first", _AT_ONCE, flaws="second_first"),
    _tdc("error recomputed for the second weights", _AT_ONCE, flaws="new_delta"),
    _tdc("no ratio for the second weights", "v += beta rho (delta - x . v) x.",
         flaws="second_unweighted"),
    _tdc("second weights restart with each episode", "Take them as a capitalised argument, such as "
         "H, which lasts for the run.", flaws="restarting"),
    Variant("alpha and beta swapped", "Alpha is the step size of w, and beta that of v.", "tdc",
            lambda k: {"alpha": k["beta"], "beta": k["alpha"] + 0}),

    _emphatic("no emphasis", _EMPHASIS, flaws="flat"),
    _emphatic("emphasis not reset", "M is 1 at each episode's first step.", flaws="carried"),
    _emphatic("emphasis starts too high", "M is 1 at each episode's first step.", flaws="from_one"),
    _emphatic("emphasis uses the current ratio", _EMPHASIS, flaws="current_ratio"),
    _emphatic("emphasis without the ratio", _EMPHASIS, flaws="no_ratio"),
    _emphatic("emphasis not discounted", _EMPHASIS, flaws="undiscounted"),
    _emphatic("no importance ratio", "The step is alpha M rho delta x.", flaws="step_unweighted"),
]
# fmt: on
