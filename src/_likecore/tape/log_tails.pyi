from _likecore.model.family import Family

class LogTail(Family):
    name: str
    def __init__(self, law: Family, upper: bool) -> None: ...

class IncompleteFunction(LogTail):
    def __init__(self, is_beta: bool, upper: bool) -> None: ...
