"""Uses each way in which multiprocessing joins processes: semaphores, shared memory and sockets."""

import multiprocessing
import sys
from multiprocessing.managers import SyncManager
from multiprocessing.shared_memory import SharedMemory


def mark(name, marks):
    memory = SharedMemory(name)
    memory.buf[0] = 20
    memory.close()
    marks.append(21)


if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    memory = SharedMemory(create=True, size=1)
    with SyncManager(("127.0.0.1", 0), ctx=context) as manager, context.Pool(2) as pool:
        marks = manager.list()
        pool.apply(mark, (memory.name, marks))
        print(memory.buf[0] + marks[0])
    memory.close()
    memory.unlink()
