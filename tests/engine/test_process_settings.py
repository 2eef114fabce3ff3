import warnings
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

from govreport.engine.process_settings import configure_numerics


def list_blas_thread_counts():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def test_overlapping_calls_restore_blas_limit_and_warning_filters():
    expected_thread_counts, expected_filters = list_blas_thread_counts(), list(warnings.filters)
    first_call, second_call = configure_numerics(), configure_numerics()
    with ThreadPoolExecutor(1) as first_thread, ThreadPoolExecutor(1) as second_thread:
        first_thread.submit(first_call.__enter__).result()
        warnings.simplefilter("ignore")
        second_thread.submit(second_call.__enter__).result()
        first_thread.submit(first_call.__exit__, None, None, None).result()
        assert 1 in list_blas_thread_counts()
        second_thread.submit(second_call.__exit__, None, None, None).result()
        assert (list_blas_thread_counts(), warnings.filters) == (expected_thread_counts, expected_filters)
