import pytest

from pullgate.analysis.syntax.catalog import RULES

DEFAULTS = {rule.id: rule.severity for rule in RULES}
SHELL = "import os\ndef pack(name):\n    os.system('tar cf ' + name)\n"
PRINT = "def total(items):\n    print(items)\n    return 1\n"
SIGNED_PICKLE = (
    "import hmac, pickle\ndef read(body, given, wanted):\n"
    "    if hmac.compare_digest(given, wanted):\n        return pickle.loads(body)\n"
)
STEP = (
    "on: [issues, workflow_dispatch]\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - run: echo "
)


def guarded(work, handler="except Exception:"):
    return f"def load(shop):\n    size = 0\n    try:\n        {work}\n    {handler}\n        pass\n"


@pytest.mark.parametrize(
    ("path", "text", "severities"),
    [
        ("shop/pack.py", SHELL, ["warning"]),
        ("scripts/pack.py", SHELL, ["info"]),
        ("examples/pack.py", SHELL, ["info"]),
        ("tests/test_pack.py", SHELL, []),
        ("shop/total.py", PRINT, ["warning"]),
        ("shop/cli.py", PRINT, []),
        ("shop/total.py", "".join(PRINT.replace("total", name) for name in "abc"), []),
        ("shop/total.py", PRINT.replace("print(items)", "print('Adding up the items')"), []),
        ("src/bin/shop.rs", 'fn load() {\n    println!("{:#?}", order);\n}\n', ["warning"]),
        ("shop/add.py", "def add(item, known=[]):\n    return item in known\n", ["info"]),
        ("src/a.js", "try { socket.close(); } catch (error) {}\n", ["info"]),
        ("src/a.js", "try { watcher.unobserve(box); } catch (error) {}\n", ["info"]),
        ("src/a.js", "// Best effort.\ntry { save(); } catch (error) {}\n", ["warning"]),
        ("src/a.js", "function f() {\n  try { return load(); } catch (e) {}\n  return 0;\n}\n", ["info"]),
        ("src/a.js", "try { save(); } catch (error) {}\n" * 3, ["warning", "info", "info"]),
        ("src/a.js", "box.innerHTML = userInput;\n" * 4, ["warning"] * 3 + ["info"]),
        ("src/a.js", "eval(code);\n" * 5, ["warning"] * 5),
        ("src/a.js", 'box.innerHTML = "<b>" + name + "</b>";\n', ["warning"]),
        ("src/a.js", "box.innerHTML = `<b>${icon} ${account}</b>`;\n", ["warning"]),
        ("src/a.js", "box.innerHTML = `<b>${userHtml}</b>`;\n", ["warning"]),
        (
            "src/a.js",
            'box.innerHTML = `<b class="${kind}">${order.icon} ${formatDate(day)}</b>`;\n',
            ["info"],
        ),
        ("src/a.js", 'res.send(`<b class="${req.query.kind}">a</b>`);\n', ["warning"]),
        ("src/a.js", "$.get(url, (data) => { box.innerHTML = data; });\n", ["info"]),
        ("src/a.js", "$.get(url, (data) => { box.innerHTML = data.name; });\n", ["warning"]),
        ("src/a.js", "box.innerHTML = data;\n", ["warning"]),
        ("src/a.js", "db.query(`SELECT a FROM b WHERE c = ${color}`);\n", ["warning"]),
        (
            "src/a.js",
            "function login(a) {\n  console.log(a); // TODO remove this later\n  go();\n}\n",
            ["warning"],
        ),
        ("src/a.js", 'function save(a) {\n  console.log("[debug]", a);\n  go();\n}\n', ["warning"]),
        ("src/a.jsx", "function f() {\n  return g(<b>Q & A</b>;\n}\n", ["warning"]),
        ("a.go", 'package a\nfunc f() {\n  g(new("[")\n}\n', ["warning"]),
        ("src/a.js", 'text = await response.text();\nbox.insertAdjacentHTML("afterend", text);\n', ["info"]),
        ("src/a.js", 'box.insertAdjacentHTML("afterend", text);\n', ["warning"]),
        ("src/a.js", 'const tag = document.createElement("style");\ntag.innerHTML = theme;\n', ["info"]),
        ("src/a.js", 'import "autosize";\nautosize(document.body);\n', []),
        ("src/a.js", 'import "autosize";\nsize(document.body);\n', ["info"]),
        ("src/a.js", 'import "autosize";\nsize(1);\n', ["warning"]),
        ("shop/a.py", 'def load(order: "Order"):\n    return order\n', ["info"]),
        ("shop/a.py", "def load(order: Order):\n    return order\n", ["warning"]),
        ("src/a.js", "module.exports = () => sails.helpers.load();\n", ["info"]),
        ("src/a.js", 'module.exports = () => path.join("a");\n', ["warning"]),
        ("src/a.js", "module.exports = (order) => ordr.id;\n", ["warning"]),
        ("shop/a.py", 'import logging\nlog = logging.getLogger()\nlog.info("no {}", 1)\n', ["warning"]),
        ("shop/a.py", 'from shop import logging\nlog = logging.getLogger()\nlog.info("no {}", 1)\n', []),
        ("shop/a.py", "ALL = [one, two, three, four]\n", ["warning"] * 3 + ["info"]),
        ("shop/a.py", 'def ask(keep, name):\n    keep("subject", "Hello {name}")\n', ["info"]),
        ("shop/a.py", 'def ask(name):\n    text = "Hello {name}"\n    return text\n', ["warning"]),
        ("shop/a.py", guarded("shop.fill()", "except:"), ["warning"]),
        ("shop/a.py", guarded("size = shop.size()", "except:"), ["info"]),
        ("shop/a.py", guarded("shop.file.close()", "except:"), ["info"]),
        ("shop/a.py", guarded("shop.db.commit()"), ["warning"]),
        ("shop/a.py", guarded("shop.cache.write(size)"), ["info"]),
        ("shop/a.py", guarded("name = shop.owner()"), ["info"]),
        ("src/a.js", "try {\n  await sendInvoice(order);\n} catch (error) {}\n", ["warning"]),
        ("src/a.js", "try {\n  player.play();\n} catch (error) {}\n", ["info"]),
        ("src/a.js", "load().fail(function (reply) {\n  console.log(reply);\n  go();\n});\n", ["info"]),
        ("static/js/libs/slider.js", "eval(code);\n", ["info"]),
        ("js/slider.js", "/*! Slider v1.2.3 | MIT License */\neval(code);\n", ["warning"]),
        ("js/slider.js", 'if (typeof define === "function" && define.amd) eval(code);\n', ["info"]),
        ("src/a.js", f"eval(code); // {'long ' * 300}\n", ["warning"]),
        ("src/e2e/pack.py", SHELL, ["warning"]),
        ("app/examples/pack.py", SHELL, ["warning"]),
        ("app/api/test/route.js", "eval(code);\n", ["warning"]),
        ("shop/migrations/0002_pack.py", SHELL, ["info"]),
        (
            "src/a.js",
            "if (unsafeTls) {\n" + "  go();\n" * 9 + "  go({ rejectUnauthorized: false });\n}\n",
            [],
        ),
        ("lib/a.rb", "Digest::SHA1.hexdigest(user.page_token)\n", ["info"]),
        ("lib/a.rb", "token = Digest::SHA1.hexdigest(Time.now.to_s)\n", ["warning"]),
        ("a.go", 'package a\nimport log "clog"\nfunc f() { log.Fatal("no %v", err) }\n', []),
        ("A.java", "class A { int f() { return switch (a) { default -> a.equals(b); }; } }\n", []),
        ("shop/a.py", "import os\ndef end(pid):\n    os.system('kill ' + str(int(pid)))\n", []),
        ("shop/a.py", "def ask(make, text):\n    return make(template='Say {text}')\n", []),
        ("shop/a.py", SIGNED_PICKLE, ["info"]),
        ("lib/a.rb", 'path = Rails.root.join("db", "a.db")\nsystem("sqlite3 #{path}")\n', []),
        ("lib/a.rb", 'path = Rails.root.join("db", name)\nsystem("sqlite3 #{path}")\n', ["warning"]),
        ("public/bundle.js", "eval(code);" + "a();" * 300, []),
        ("env.sh", 'eval "value=\\${$1}"\n', ["info"]),
        ("config.json", "{,}\n", ["error"]),
        ("tests/inputs/order.json", "{,}\n", ["info"]),
        ("templates/config.json", "{,}\n", []),
        ("config.json", "<" * 7 + " HEAD\n{}\n", []),
        ("a.rb", "A = {\n" + "<" * 7 + " HEAD\n  a: 1,\n  a: 2,\n}\n", []),
        ("test/a.test.js", 'require("x");\nit("a", (done) => don());\n', ["warning"]),
        ("test/a.test.js", 'require("x");\nit("a", () => mountFixture());\n', ["info"]),
        (".github/workflows/fixture.yml", STEP + "${{ github.event.issue.title }}\n", ["error"]),
        (".github/workflows/a.yml", STEP + "${{ github.ref_name }}\n", ["info"]),
    ],
)
def test_a_finding_weighs_by_where_it_stands(review, path, text, severities):
    outcome = review({path: text})[path]
    assert outcome.degraded is None
    assert [hit.severity or DEFAULTS[hit.rule] for hit in outcome.hits] == severities


def test_a_print_in_a_file_that_already_prints_is_no_leftover(found):
    assert (
        found("shop/total.py", PRINT + PRINT.replace("items", "rows").replace("total", "count"), PRINT) == []
    )


@pytest.mark.parametrize(
    ("path", "old", "added", "severity"),
    [
        ("a.js", "go();\n", "const total = ;\n", "warning"),
        ("a.js", "go();\n", "const order = {\n  id: 1\n  paid: true,\n};\n", "warning"),
        ("a.js", "go();\n", 'const name = "shop;\n', "warning"),
        ("a.rb", "go\n", "def load(name)\n  if name\n    save\nend\n", "warning"),
        ("a.java", "class A {}\n", "class B { int size = 1 }\n", "warning"),
        ("a.js", "go();\n", "const total = items |> sum;\n", "info"),
    ],
)
def test_a_parse_error_is_a_comment_only_when_it_is_a_known_slip(review, path, old, added, severity):
    hits = review({path: old + added}, {path: old})[path].hits
    assert [(hit.rule, hit.severity) for hit in hits] == [("broken-syntax", severity)]
