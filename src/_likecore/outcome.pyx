"""Shows Python the enums of outcome.pxd."""


def width_of_record(n_parameters):
    return record_width(n_parameters)
