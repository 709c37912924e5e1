"""Whether a fitted model contains the distribution that generated the data."""

from typing import NamedTuple

import numpy as np

from likecore._models.composed.mixture import components_of
from likecore._models.covariates.regression import Regression, family_of, link_of, varying_parts
from likecore._models.distribution import simplest_form
from likecore._models.model import Model, all_free, constants_of, event_shape_of, layout_of, values_of
from likecore._models.nesting import in_one_family


class Nested(NamedTuple):
    """The truth and a model that contains it, in one family. No `truth` means that it is not a regular point."""

    truth: Model | None
    model: Model


def nested(truth: Model, model: Model) -> Nested | None:
    """None unless `model` is known to contain `truth`."""
    family, constants = family_of(truth), constants_of(truth)
    others = constants_of(model)
    if constants.keys() != others.keys() or not all(np.array_equal(constants[name], others[name]) for name in others):
        return None
    if len(components_of(model)) > (len(components_of(truth)) or 1):  # a component to spare is not identified
        inside = all(nested(part, components_of(model)[0]) for part in components_of(truth) or [truth])
        return Nested(None, model) if inside else None
    forms = [family]
    if family.specification.mapping is not None and not family.free:
        forms.append(simplest_form(family))
    pair = next((pair for form in forms for pair in in_one_family(form, family_of(model))), None)
    if pair is None:
        return None
    inner, outer = (each.fix(**constants) for each in pair)
    if event_shape_of(outer) not in (None, shape := event_shape_of(inner)):
        return None
    held, given = np.array(layout_of(outer, shape).given), np.array(layout_of(inner).given)
    if not np.all(np.isnan(held) | np.isclose(held, given, rtol=1e-15, atol=0)):
        return None
    if not isinstance(model, Regression):
        return Nested(inner, outer)
    return _with_coefficients(Nested(inner, outer), truth, model)


def _with_coefficients(rows: Nested, truth: Model, model: Model) -> Nested:
    """From the families of the rows, in which the truth's varying parameters are free."""
    assert rows.truth is not None
    frame = model if rows.model.specification.signature == family_of(model).specification.signature else truth
    links = {name: part.link for name, part in varying_parts(model).items()}
    if any(links.get(name, part.link) != part.link for name, part in varying_parts(truth).items()):
        return Nested(None, model)
    known = {name: value for name, value in values_of(rows.truth).items() if value is not None}
    known |= {name: values_of(truth)[name] for name in _coefficients(truth)}
    for name, part in varying_parts(frame).items():
        if name in known and part.terms and part.offset is None and "Intercept" in part.terms.names:
            intercept = link_of(frame, name).predictor(known.pop(name))
            if np.isfinite(intercept):
                known |= dict.fromkeys(part.coefficients(name), 0.0) | {f"{name}.Intercept": intercept}
    if known.keys() != values_of(frame).keys() or not _coefficients(frame) <= _coefficients(model):
        return Nested(None, model)
    held = {name: value for name, value in values_of(rows.model).items() if value is not None}
    return Nested(frame.fix(**known), all_free(frame).fix(**held))


def _coefficients(model: Model) -> set[str]:
    return {each for name, part in varying_parts(model).items() for each in part.coefficients(name)}
