"""The extractors give facts, and raise nothing, for code that is half written."""

import random
import re

import pytest

from pullgate.analysis.references.extraction import read_module
from tests.analysis.references import test_python_members, test_typescript
from tests.analysis.references.cases import tree

ROUNDS = 100
USES = {
    ".py": """
for a in b[0]:
    with c() as d, e:
        assert not d[1] and patch.object(d, "f") == f"{a.g}"
h, i = await super().j(k=[l for l in m])
""",
    ".tsx": """
const [a] = useState<A>(), { b } = c[0] as D;
for (const e of f) g.map((h) => <I j="" {...k} />, vi.mock("./l"));
class M<N> extends O { constructor(private p: { q: 1 }) { super({ r }); } }
""",
}
SAMPLES = {
    ".py": tree(test_python_members.TOOL)["tool.py"] + tree(test_python_members.MODELS)["shop/models.py"],
    ".tsx": "".join(tree(test_typescript.APP).values()),
}


@pytest.mark.parametrize("suffix", SAMPLES)
def test_code_with_tokens_left_out_is_still_read(suffix):
    chance = random.Random(0)
    tokens = re.findall(r"\w+|\W", SAMPLES[suffix] + USES[suffix])
    for _ in range(ROUNDS):
        start = chance.randrange(len(tokens))
        damaged = "".join(tokens[:start] + tokens[start + chance.randint(1, 4) :])
        assert read_module(f"a{suffix}", damaged.encode(), False).language
