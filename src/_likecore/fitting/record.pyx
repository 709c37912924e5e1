"""Shows Python the fields of record.pxd."""


def width_of_record(n_parameters):
    return record_width(n_parameters)
