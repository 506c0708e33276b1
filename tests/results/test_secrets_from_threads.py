import sys
from concurrent.futures import ThreadPoolExecutor

from agent_reach.core.secret_names import MASK
from agent_reach.credentials.secrets import Secrets


def test_none_is_lost_when_threads_add_at_once():
    secrets = Secrets()
    values = [f"secret{n:04}value" for n in range(1000)]
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(secrets.add, values))
    finally:
        sys.setswitchinterval(usual)
    assert {secrets.text(value) for value in values} == {MASK}
