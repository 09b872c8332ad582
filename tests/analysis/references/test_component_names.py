"""A Vue component must define the names that it starts to use."""

import pytest

from tests.analysis.references.cases import findings, places

BASE = """
    == src/Tags.vue
    <template>
      <p v-if="showTags">Tags</p>
    </template>
    <script>
    export default { props: ["showTags", "is-open"], created() { this.timer = 1; },
      inject: { "max-size": {} }, methods: { formatDates() {} } };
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
        '<List #[`row.a`]="{ row: { entry } }">{{ entry }}</List>',
        "{{ timer | currency | date('short') }}",
        "{{ formatDates() }} {{ formatDate() }} {{ maxSize }}",
        "<code v-pre>{{ example }}</code>",
    ],
)
def test_a_name_from_elsewhere_or_plain_text_passes(markup):
    assert found(markup) == []


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("defineProps<Props>()", []),
        ("export default { setup: () => ({ ...useTitle() }) }", []),
        ("defineProps<{ heading: string }>()", ["warning Page.vue:2 Page.vue:4"]),
    ],
)
def test_a_name_may_move_to_what_the_component_takes_over(script, expected):
    before = "defineProps<{ title: string }>()"
    base = f"""
        == shared.ts
        export interface Props {{ title: string }}
        == Page.vue
        <script lang="ts">
        {before}
        </script>
        <template>{{{{ title }}}}</template>
    """
    assert places(findings(base, {"Page.vue": (before, script)})) == expected


def test_nuxt_provides_functions_that_the_repository_never_names():
    manifest = '== package.json\n{"dependencies": {"nuxt": "3"}}\n'
    page = """== Page.vue\n<script setup></script><template><a @click="navigateTo('/')" /></template>\n"""
    assert places(findings(manifest, added=page)) == []
    assert places(findings("", added=page)) == ["warning Page.vue:1"]
