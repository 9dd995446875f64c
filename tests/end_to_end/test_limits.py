import oversized
from callers import WALKS, Caller, Code, failure_of, tiny_case


def test_input_past_each_limit_is_refused_and_harms_nothing(start_server):
    server = start_server("--max-memory=1GB")
    caller = Caller(server.channel)
    for limit, (call, cause) in oversized.requests(caller).items():
        code, message = failure_of(call)
        assert code in (Code.INVALID_ARGUMENT, Code.RESOURCE_EXHAUSTED) and cause in message, limit
    assert caller.run(tiny_case(0), seeded=WALKS).outputs
    assert server.metrics()["tomoseg_worker_restarts_total"] == 0


def test_a_message_is_cut_off_when_it_outgrows_the_buffers(start_server):
    caller = Caller(start_server("--max-buffer-size=128MiB").channel)
    code, message = failure_of(oversized.message_of(caller, 256 << 20))
    # Only a message that has arrived whole is refused for its size.
    assert code == Code.RESOURCE_EXHAUSTED and "larger than max" not in message
    assert caller.run(tiny_case(0), seeded=WALKS).outputs
