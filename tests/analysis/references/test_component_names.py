"""A Vue component must define the names that it starts to use."""

import pytest

from tests.analysis.references.cases import findings, places

BASE = """
    == src/Tags.vue
    <template>
      <p v-if="showTags">Tags</p>
    </template>
    <script>
    export default { props: ["showTags", "is-open"], created() { this.timer = 1; } };
    </script>
    == src/Other.vue
    <template><p v-if="editMode">{{ route("home") }}</p></template>
    <script>
    export default { props: ["editMode"] };
    </script>
    == src/main.js
    app.mixin({ methods: { formatDate() {} } });
"""


def found(markup):
    return places(findings(BASE, {"src/Tags.vue": ("Tags</p>", f"Tags</p>\n{markup}")}))


@pytest.mark.parametrize("markup", ['<b v-if="showTag" />', "{{ editMode }}", '<b :a="`x-${missing}`" />'])
def test_a_name_that_nothing_provides_is_a_warning(markup):
    assert found(markup) == ["warning src/Tags.vue:3"]


@pytest.mark.parametrize(
    "markup",
    [
        "{{ formatDate(timer) }} {{ isOpen }} {{ route('cart') }}",
        '<b :key="`divider-${showTags}`" v-if="/mqtts/.test(showTags)" />',
        '<b v-for="(tag, place) of showTags" @click="(first, { second }) => first + second + tag" />',
        '<List #row="{ entry }">{{ entry }}</List>',
        "<code v-pre>{{ example }}</code>",
    ],
)
def test_a_name_from_elsewhere_or_plain_text_passes(markup):
    assert found(markup) == []
