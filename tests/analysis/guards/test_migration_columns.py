"""`risky-migration` knows from the earlier migrations whether a column was optional, or a table was there."""

import pytest

from tests.analysis.guards.test_migrations import django, messages, rails


def node(up):
    return f"exports.up = async (knex) => {{\n  {up}\n}};\n"


def laravel(body, verb="table"):
    schema = f"Schema::{verb}('users', function (Blueprint $table) {{ {body} }});"
    return f"<?php\nreturn new class extends Migration {{ function up() {{ {schema} }} }};\n"


def entity_framework(up):
    return f"class A : Migration {{ protected override void Up(MigrationBuilder m) {{ {up} }} }}\n"


USERS = "CREATE TABLE users (id int PRIMARY KEY, email varchar(99), name varchar(9) NOT NULL);"
FIELDS = "[('email', models.TextField(null=True)), ('name', models.TextField())]"
# Each has a suffix, a table with an optional `email` and a required `name`, and a step that requires COLUMN.
RESTATEMENTS = {
    "MySQL's MODIFY": ("sql", USERS, "ALTER TABLE users MODIFY COLUMN varchar(200) NOT NULL;"),
    "MySQL's CHANGE": ("sql", USERS, "ALTER TABLE `users` CHANGE `COLUMN` other text NOT NULL;"),
    "SQL Server": ("sql", USERS, "ALTER TABLE [dbo].[users] ALTER column [COLUMN] text NOT NULL\nGO\n"),
    "Oracle": ("sql", USERS, "ALTER TABLE users MODIFY (COLUMN NOT NULL);"),
    "Django": (
        "py",
        django(f"migrations.CreateModel(name='Users', fields={FIELDS})", after="__first__"),
        django(
            "migrations.AlterField(model_name='users', name='COLUMN', field=models.TextField())", after="9_a"
        ),
    ),
    "Rails": (
        "rb",
        rails("create_table :users do |t|\n t.string :email\n t.string :name, null: false\n end"),
        rails("change_column :users, :COLUMN, :text, null: false"),
    ),
    "Knex": (
        "js",
        node("knex.schema.createTable('users', t => { t.text('email'); t.text('name').notNullable(); });"),
        node("knex.schema.alterTable('users', t => { t.text('COLUMN').notNullable().alter(); });"),
    ),
    "Sequelize": (
        "js",
        node("q.createTable('users', { email: { type: TEXT }, name: { type: TEXT, allowNull: false } });"),
        node("q.changeColumn('users', 'COLUMN', { type: TEXT, allowNull: false });"),
    ),
    "Laravel": (
        "php",
        laravel("$table->string('email')->nullable(); $table->string('name');", "create"),
        laravel("$table->text('COLUMN')->change();"),
    ),
}


@pytest.mark.parametrize(("suffix", "first", "second"), RESTATEMENTS.values(), ids=RESTATEMENTS)
def test_a_restated_column_is_reported_only_if_it_was_optional(suffix, first, second):
    base, path = {f"shop/migrations/9_a.{suffix}": first}, f"shop/migrations/10_b.{suffix}"
    (message,) = messages(base, {path: second.replace("COLUMN", "email")})
    assert "requires `email` in `users` with no backfill" in message
    assert messages(base, {path: second.replace("COLUMN", "name")}) == []


def test_a_column_that_a_later_migration_required_or_that_is_filled_first_may_be_restated():
    required = "ALTER TABLE users MODIFY email text NOT NULL;"
    base = {"migrations/9_a.sql": USERS}
    assert messages(base | {"migrations/10_b.sql": required}, {"migrations/11_c.sql": required}) == []
    backfill = "UPDATE users SET email = '' WHERE email IS NULL;\n"
    assert messages(base, {"migrations/10_b.sql": backfill + required}) == []


def test_dropping_a_table_to_create_it_again_loses_rows_only_if_it_was_there():
    anew = {"migrations/2_b.sql": "DROP TABLE IF EXISTS users;\nCREATE TABLE users (id int);\n"}
    assert messages({"migrations/1_a.sql": USERS}, anew) == ["This drops `users`, with all its rows."]
    assert messages({"migrations/1_a.sql": "CREATE TABLE orders (id int);"}, anew) == []


ALTER_EMAIL = 'm.AlterColumn<string>(name: "Email", table: "Users", nullable: false{});'


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("migrations/2_a.sql", "DELETE FROM users\nGO\nSELECT 1\n", "every row of `users`"),
        ("migrations/2_a.sql", "TRUNCATE users, orders;", "every row of `users`"),
        ("migrations/2_a.sql", "DELETE FROM users u WHERE gone;", None),
        ("resources/sql/V2__a.sql", "ALTER TABLE users ADD (age number(3) NOT NULL);", "requires `age`"),
        ("migrate/2_a.rb", rails("change_table :users do |t|\n t.text :role, null: false\n end"), "`role`"),
        ("migrate/2_a.rb", rails("User.update_all(role: 'a')"), "overwrites `role`"),
        ("migrate/2_a.rb", rails("add_column :users, :role, :text\n User.update_all(role: 'a')"), None),
        ("migrations/2_a.js", node("knex('users').update({ role: 1 });"), "overwrites `role`"),
        ("migrations/2_a.js", node("knex('users').update({ role: 1 }).where('id', 1);"), None),
        ("migrations/2_a.js", node("q.bulkDelete('users', null, {});"), "every row of `users`"),
        (
            "migrations/2_a.js",
            node("db.alterTable('a').addColumn('b', 'text', c => c.notNull());"),
            "`b` in `a`",
        ),
        ("migrations/2_a.php", laravel("$table->string('role');"), "requires `role`"),
        ("migrations/2_a.php", laravel("$table->string('role')->nullable(); $table->index('role');"), None),
        (
            "Migrations/2_A.cs",
            entity_framework(ALTER_EMAIL.format(", oldNullable: true")),
            "requires `email`",
        ),
        ("Migrations/2_A.cs", entity_framework(ALTER_EMAIL.format("")), None),
        ("migrations/2_a.go", 'package m\nfunc downA(tx *sql.Tx) { tx.Exec("DROP TABLE users") }\n', None),
    ],
)
def test_each_dialect_and_framework_is_read(path, text, words):
    found = messages({}, {path: text})
    assert [words in message for message in found] == [True] if words else found == []
