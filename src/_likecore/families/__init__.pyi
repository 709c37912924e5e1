from _likecore.model.family import Family

# Each module here has a class of its family's name, so none needs a stub of its own.
class _Module:
    def __getattr__(self, name: str) -> type[Family]: ...

def __getattr__(name: str) -> _Module: ...
