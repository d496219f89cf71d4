"""The progress bar."""

from threading import RLock

from tqdm import tqdm


class ProgressBar(tqdm):
    """A tqdm progress bar that uses a thread lock.

    tqdm's default lock is a semaphore. Python starts a resource tracker process for a semaphore,
    and that process prints a warning when its parent is killed.
    """


ProgressBar.set_lock(RLock())
