from coldray.core.needs import Needs
from coldray.study.calls import Call, Output, Takers


def test_a_transient_result_goes_with_its_last_taker_and_any_other_stays():
    snapshot, fit = Call(object, (), Needs(), is_transient=True), Call(object, (), Needs())
    first, second = (Call(object, (Output(snapshot), Output(fit)), Needs()) for _ in range(2))
    takers, results = Takers(), {snapshot: 1, fit: 2}
    takers.expect([snapshot, fit, first, second])
    takers.release(second, results)
    assert results == {snapshot: 1, fit: 2}
    takers.release(first, results)
    assert results == {fit: 2}
