import subprocess
import sys
import textwrap


def test_any_thread_gets_one_core_and_the_last_to_leave_gives_the_rest_back():
    code = """
        import threading, scipy.linalg, threadpoolctl
        from pycc_widgets.fitting import single_threaded

        def counts():
            return {i["num_threads"] for i in threadpoolctl.threadpool_info() if i["user_api"] == "blas"}

        inside, may_leave, seen, before = threading.Event(), threading.Event(), [], counts()

        def job():
            with single_threaded():
                seen.append(counts())
                inside.set(), may_leave.wait()

        with single_threaded():  # the kernel's own thread, as when it works out a band
            pass
        (worker := threading.Thread(target=job)).start(), inside.wait()
        with single_threaded():
            may_leave.set(), worker.join()
        print(seen == [{1}], counts() == before)
    """
    run = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True)
    assert run.stdout.split() == ["True", "True"], run.stderr
