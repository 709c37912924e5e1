"""Finds where a user's density lies: its peaks, its corners and the ends of its support.

The formula's landmarks give most of them exactly. A scan over all magnitudes looks for the rest.
"""

from libc.math cimport INFINITY, NAN, ceil, fabs, floor, ldexp, log
from libc.string cimport memcmp, memcpy

from _likecore.model.interface cimport COUNTS, Terms, new_columns, share_columns
from _likecore.tape.tape cimport output_of


cdef enum:
    NODES = 32


cdef double LARGEST_COUNT = 2.0 ** 50  # that is looked at; beyond it a difference of log-gammas has no digits


cdef Survey* new_survey(Family family, Tape landmarks, int n_edges, Workspace workspace) except NULL:
    cdef Survey* survey = <Survey*>workspace.take(1, sizeof(Survey))
    survey.arguments = workspace.doubles(family.n_parameters + family.n_known)
    survey.columns = new_columns(workspace, family.n_parameters + family.n_known)
    survey.marks = <Mark*>workspace.take(1 + NODES + landmarks.n_outputs, sizeof(Mark))
    survey.landmarks, survey.frame = workspace.doubles(landmarks.n_outputs), landmarks.new_frame(workspace)
    survey.n_edges, survey.n_marks = n_edges, 0
    return survey


cdef int scan(Family family, Survey* survey, double* x, int count, double* values) noexcept nogil:
    """The log-densities, which are -inf at a pole too, and the place of the highest."""
    cdef int best = 0
    if family.support == COUNTS:
        for node in range(count):
            x[node] = floor(min(x[node], LARGEST_COUNT))
    family.log_density(x, count, survey.columns, 0, Terms(values, 1, survey.scratch))
    for node in range(count):
        if fabs(values[node]) < INFINITY:
            survey.alive = Ends(min(survey.alive.least, x[node]), max(survey.alive.greatest, x[node]))
        else:
            values[node] = -INFINITY
        if values[node] > values[best]:
            best = node
    return best


cdef double height_at(Family family, Survey* survey, double x) noexcept nogil:
    cdef double value
    scan(family, survey, &x, 1, &value)
    return value


cdef void find_mode(Family family, Survey* survey, int n_landmarks) noexcept nogil:
    """Roughly: among the arguments, over all magnitudes, and on and between the landmarks."""
    cdef int count = family.n_parameters + family.n_known
    cdef double points[NODES]
    cdef double values[NODES]
    survey.marks[0].x, survey.height = 1, -INFINITY
    for sweep in range(5 + (3 * n_landmarks + NODES - 1) // NODES):
        for node in range(NODES):
            if sweep == 0:
                points[node] = survey.arguments[node // 2 % count] * (1 + node % 2 * 0.01)
            elif sweep < 5:
                points[node] = ldexp(1 if sweep < 3 else -1, (node + 1) * (2 if sweep % 2 else -2) - 1)
            else:
                place = (sweep - 5) * NODES + node
                here = survey.landmarks[place // 3 % n_landmarks]
                other = survey.landmarks[(place // 3 + 1) % n_landmarks]
                points[node] = here + (other - here) * (place % 3) / 3 if place % 3 else here
        best = scan(family, survey, points, NODES, values)
        if values[best] > survey.height:
            survey.marks[0].x, survey.height = points[best], values[best]


cdef double widen(Family family, Survey* survey, double mode) noexcept nogil:
    """A span over which the density falls. A mode near 0 says nothing of the width of its peak."""
    cdef double span = 4 * fabs(mode) if mode != 0 else 1
    if mode == 0 and family.support != COUNTS:
        for index in range(family.n_parameters + family.n_known):
            span = min(span, fabs(survey.arguments[index]) or 1)
    while span < 1e300 and family.support != COUNTS and survey.height - 0.5 < max(
        height_at(family, survey, mode - span), height_at(family, survey, mode + span)
    ):
        span *= 8
    return span


cdef Mark close_in(Family family, Survey* survey, double mode, double span) noexcept nogil:
    """The top of a peak, from ever finer grids."""
    cdef double points[NODES]
    cdef double values[NODES]
    cdef int near_top
    for _ in range(16):
        for node in range(NODES):
            points[node] = mode + span * (node - NODES // 2) / (NODES // 2)
        best = scan(family, survey, points, NODES, values)
        mode, span, near_top = points[best], span / 8, 0
        for node in range(NODES):
            near_top += values[node] > values[best] - 0.5
        if near_top >= 3 or (family.support == COUNTS and span < 2):  # which never happens at a pole
            break
    return Mark(mode, span)


cdef void look_beyond(Family family, Survey* survey, double sign) noexcept nogil:
    """Takes in any peak on one side. However narrow, it makes the log-density rise from far away."""
    cdef double points[NODES]
    cdef double values[NODES]
    cdef Mark mode = survey.marks[0]
    for node in range(NODES):
        points[node] = mode.x + sign * mode.width * 1.5 ** node
    scan(family, survey, points, NODES, values)
    for node in range(1, NODES - 1):
        if values[node] >= values[node + 1] and values[node] - values[node - 1] > 1e-6 * (1 + fabs(values[node])):
            survey.marks[survey.n_marks] = close_in(family, survey, points[node], fabs(points[node] - mode.x) / 2)
            survey.n_marks += 1


cdef inline double resolution(Family family, const Survey* survey, double x) noexcept nogil:
    """Nearer to a landmark than this, rounding decides which side a point is on."""
    return max(ldexp(fabs(x), -48), 1 if family.support == COUNTS else ldexp(survey.marks[0].width, -44))


cdef double smooth_width(Family family, Survey* survey, double x, double sign) noexcept nogil:
    """How far from x the log-density stays straight. Infinite if there is next to no mass on that side."""
    cdef double points[NODES]
    cdef double values[NODES]
    for node in range(NODES):
        points[node] = x + sign * ldexp(resolution(family, survey, x), 2 * node)
    scan(family, survey, points, NODES, values)
    cdef Mark mode = survey.marks[0]
    cdef double log_mass = height_at(family, survey, x) if family.support == COUNTS else -INFINITY
    for node in range(NODES):
        if node == 0 or fabs(points[node] - x) < fabs(mode.x - x) / 4 + mode.width:
            log_mass = max(log_mass, values[node] + log(fabs(points[node] - x)))
    if not log_mass > survey.height + log(mode.width) - 100:
        return INFINITY
    for node in range(2, NODES):
        bend = values[node] - 5 * values[node - 1] + 4 * values[node - 2]
        if values[node - 2] > -INFINITY and not fabs(bend) < 1e-4 + 1e-13 * fabs(values[node - 2]):
            return fabs(points[node - (node == 2)] - x)
    return fabs(points[NODES - 1] - x)


cdef double find_end(Family family, Survey* survey, double sign) noexcept nogil:
    """Of the support. A density that only underflows has none."""
    cdef double alive = survey.alive.greatest if sign > 0 else survey.alive.least, edge = sign * INFINITY
    cdef double mode = survey.marks[0].x, slack = resolution(family, survey, alive)
    for index in range(survey.n_edges):
        if sign * alive - (0 if family.support == COUNTS else slack) <= sign * survey.landmarks[index] < sign * edge:
            edge = survey.landmarks[index]
    if sign * (edge - alive) <= 2 * slack:
        return alive if family.support == COUNTS else edge
    if family.support == COUNTS and alive == LARGEST_COUNT:
        return edge
    cdef double dead = edge if fabs(edge) < INFINITY else alive + sign * 4 * max(fabs(alive), fabs(alive - mode), slack)
    if height_at(family, survey, alive) < survey.height - 200 or height_at(family, survey, dead) > -INFINITY:
        return edge
    for _ in range(64):
        middle = alive / 2 + dead / 2
        alive, dead = (middle, dead) if height_at(family, survey, middle) > -INFINITY else (alive, middle)
    cdef bint is_abrupt = height_at(family, survey, alive + (mode - alive) / 100) > survey.height - 25
    if not is_abrupt or fabs(edge - dead) <= 1e-6 * fabs(dead - mode):
        return edge
    return floor(alive) if family.support == COUNTS else alive


cdef void update_survey(
    Family family, Tape landmarks, Survey* survey, const double* arguments, Scratch* scratch
) noexcept nogil:
    cdef int count = family.n_parameters + family.n_known
    cdef double unused = NAN
    if survey.n_marks > 0 and memcmp(survey.arguments, arguments, count * sizeof(double)) == 0:
        return
    memcpy(survey.arguments, arguments, count * sizeof(double))
    share_columns(survey.arguments, count, survey.columns)
    survey.scratch, survey.alive, survey.n_marks = scratch, Ends(INFINITY, -INFINITY), 1
    landmarks.run_all(survey.frame, survey.columns, count, &unused, 1, 0)
    for index in range(landmarks.n_outputs):
        survey.landmarks[index] = output_of(landmarks, survey.frame, index).data[0] + 0.0

    find_mode(family, survey, landmarks.n_outputs)
    cdef double mode = survey.marks[0].x
    survey.marks[0] = close_in(family, survey, mode, widen(family, survey, mode))
    survey.height = height_at(family, survey, survey.marks[0].x)
    look_beyond(family, survey, 1)
    look_beyond(family, survey, -1)
    cdef int n_peaks = survey.n_marks, kept = n_peaks
    cdef bint is_new
    for index in range(landmarks.n_outputs):
        x = survey.landmarks[index]
        is_new = fabs(x) < INFINITY
        for earlier in range(index):
            is_new &= x != survey.landmarks[earlier]
        if is_new:
            width = min(smooth_width(family, survey, x, -1), smooth_width(family, survey, x, 1))
            survey.marks[survey.n_marks] = Mark(x, width)
            survey.n_marks += 1

    survey.ends = Ends(-INFINITY, INFINITY)
    if survey.height > -INFINITY:
        survey.ends = Ends(find_end(family, survey, -1), find_end(family, survey, 1))
    if family.support == COUNTS:
        survey.ends = Ends(ceil(survey.ends.least), floor(survey.ends.greatest))
    for index in range(n_peaks, survey.n_marks):  # what lies at an end, or beyond, is in no sum's way
        x = survey.marks[index].x
        slack = 0 if family.support == COUNTS else resolution(family, survey, x)
        if survey.ends.least + slack < x < survey.ends.greatest - slack and survey.marks[index].width < INFINITY:
            survey.marks[kept] = survey.marks[index]
            kept += 1
    survey.n_marks = kept


cdef Peaks peaks_near(const Survey* survey, double x) noexcept nogil:
    cdef Peaks found = Peaks(INFINITY, INFINITY, -INFINITY)
    for index in range(survey.n_marks):
        mark = survey.marks[index]
        span = max(mark.width, fabs(x - mark.x) / 4)
        found = Peaks(min(found.span, span), min(found.first, mark.x), max(found.last, mark.x))
    return found
