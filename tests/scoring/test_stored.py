"""A tally that an earlier release stored must open. Add a case for each new format."""

import base64
import math
import pickle

import numpy as np
import pytest

import offby

# Actual 1, 2, 3 against predicted 1, 3, 3, in two batches.
FORMAT_1 = """
gASVIAEAAAAAAACMD29mZmJ5LmFwaS50YWxseZSMBVRhbGx5lJOUKYGUfZQojAZmb3JtYXSUSwGMB21ldHJpY3OUXZQojANt
YWWUjARybXNllIwCcjKUjAltYXhfZXJyb3KUZYwLbXVsdGlvdXRwdXSUjA91bmlmb3JtX2F2ZXJhZ2WUjAdtaXNzaW5nlIwF
cmFpc2WUjAZzY2FsZXOUXZSMBHN1bXOUXZRdlCiMB2RlY2ltYWyUjAdEZWNpbWFslJOUjAExlIWUUpRoF4wEMS4wMJSFlFKU
aBeMAzMuMJSFlFKUaBeMBDUuMDCUhZRSlGgXjAExlIWUUpRoF4wBM5SFlFKUZV2UKEcAAAAAAAAAAEcAAAAAAAAAAEc/8AAA
AAAAAGWGlGF1Yi4=
"""


def test_format_1_opens_and_carries_on():
    tally = pickle.loads(base64.b64decode(FORMAT_1)).update([6], [3])
    right = {"mae": 1, "rmse": math.sqrt(10 / 4), "r2": 1 - 10 / 14, "max_error": 3}
    assert tally.result() == pytest.approx(right, rel=1e-14)


def test_a_tally_of_your_own_loss_pickles():
    tally = offby.Tally({"larger": np.maximum}).update([1, 5], [3, 2])
    assert pickle.loads(pickle.dumps(tally)).result() == {"larger": 4}
