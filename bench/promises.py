"""What a run must have recorded for its time to count: a library that does less would be faster."""
from measure import Promise, Rows, calls

# Called once a round, and long: no budget has a reason to retire these.
LONG_FUNCTIONS = {"js": "duk_bi_array_prototype_sort", "json": "sax_parse_internal", "image": "stbi_zlib_compress"}


def all_timed(true_calls: int) -> Promise:
    def promise(found: Rows, seconds: float) -> bool:
        """every call must be counted and timed"""
        timed = [function for function in found if function["total_ns"] and not function["retired"]]
        longest = max((function["total_ns"] for function in timed), default=0)
        # Duktape seeds its hashes from an address, so its count moves by a few percent.
        return abs(calls(timed) / true_calls - 1) < 0.1 and longest > seconds * 1e9 / 4
    return promise


def long_kept(name: str, rounds: str) -> Promise:
    def promise(found: Rows, _: float) -> bool:
        """a long function, called once a round, must still be counted and timed"""
        return any(LONG_FUNCTIONS[name] in function["name"] and function["calls"] == int(rounds)
                   and function["total_ns"] and not function["retired"] for function in found)
    return promise


def nothing_recorded(found: Rows, _: float) -> bool:
    """a paused run must record no call"""
    return not calls(found)
