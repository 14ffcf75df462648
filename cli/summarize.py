"""`emcomm summarize`."""


def summarize() -> None:
    raise NotImplementedError
