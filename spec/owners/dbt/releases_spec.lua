local Sandbox = require("spec.support.sandbox")
local hook = require("spec.support.policies").hook
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

local HEAD = "name: shop\nprofile: shop\n"

-- Each of these files decides a part of the one model's name.
local NEW_FILES = {
  ["dbt_project.yml"] = HEAD
    .. "flags: {allow_jinja_file_extensions: true}\nmodels: {+schema: \"{{ var('area', 'scratch') }}\"}\n",
  ["vars.yml"] = "vars:\n  area: s\195\164les\n  shop:\n    first: a\n",
  [".env"] = "# local\nSECOND=b\n",
  ["models/m.sql.j2"] = "{{ config(\n  alias=var('first') ~ env_var('SECOND')\n) }}\nselect 1\n",
}

describe("what newer releases of dbt add", function()
  local box = Sandbox.each()

  local function names(arguments, env)
    return tables.keys(Sandbox.routes(box:json(arguments or "routes", env)))
  end

  it("S44: vars.yml serves dbt_project.yml and the models, and --vars beats it", function()
    box:write(projects.shop(NEW_FILES))
    assert.same({ "wh.s_s\195\164les.ab" }, names())
    box:write({ ["vlroute.yaml"] = "variables: {area: given}" })
    assert.same({ "wh.s_given.ab" }, names())
    box:edit("dbt_project.yml", "flags", "vars: {other: 1}\nflags"):fails("routes", "dbt_project.yml:3", "vars.yml:1")
    box:write({ ["vars.yml"] = "vars: [a]" }):fails("routes", "vars.yml:1", "should be a map")
  end)

  it("S44: the shell beats the nearest .env, also within another variable", function()
    for path, text in pairs(projects.shop({ ["models/m.sql"] = "{{ config(alias=env_var('A') ~ env_var('B')) }}" })) do
      box:write({ ["dbt/" .. path] = text })
    end
    box:write({ [".env"] = "A=file\nB=_${A}\n" })
    assert.same({ "wh.s.file_file" }, names("routes -p dbt"))
    assert.same({ "wh.s.shell_shell" }, names("routes -p dbt", { A = "shell" }))
    box:write({ ["dbt/.env"] = "A=near\nB=er\n" })
    assert.same({ "wh.s.nearer" }, names("routes -p dbt"))
  end)

  it("reads the new files the same in every encoding and line ending", function()
    local function wide(format)
      return function(text)
        return (
          ("\u{FEFF}" .. text):gsub(utf8.charpattern, function(character)
            return format:pack(utf8.codepoint(character))
          end)
        )
      end
    end
    local function with_mark(text)
      return "\u{FEFF}" .. text
    end
    for _, encode in ipairs({ tostring, with_mark, wide("<I2"), wide(">I2"), wide("<I4") }) do
      for _, ending in ipairs({ "\n", "\r\n", "\r" }) do
        for path, text in pairs(projects.shop(NEW_FILES)) do
          box:write({ [path] = encode((text:gsub("\n", ending))) })
        end
        assert.same({ "wh.s_s\195\164les.ab" }, names())
      end
    end
  end)

  it("takes a Jinja extension only with its flag, and any extension in capitals", function()
    box:write(projects.shop({
      ["models/a.SQL"] = "",
      ["models/b.sql.jinja2"] = "",
      ["models/c.py.j2"] = "",
      ["seeds/d.CSV"] = "",
    }))
    assert.same({ "wh.s.a", "wh.s.d" }, names())
    box:edit("dbt_project.yml", "profile", "flags: {allow_jinja_file_extensions: true}\nprofile")
    assert.same({ "wh.s.a", "wh.s.b", "wh.s.d" }, names())
  end)

  it("reads property files among tests and functions, and each only once", function()
    box:write(projects.shop({
      ["dbt_project.yml"] = HEAD .. "analysis-paths: [tests]",
      ["models/m.sql"] = "",
      ["tests/m.yml"] = "models: [{name: m, config: {alias: n}}]",
      ["functions/f.sql"] = "1",
      ["functions/s.yml"] = "sources: [{name: raw, tables: [{name: t}]}]",
    }))
    assert.same({ "wh.raw.t", "wh.s.n" }, names())
  end)

  it("prefers DBT_ENGINE_ variables", function()
    box:write(projects.shop({ ["models/m.sql"] = "", ["vlroute.yaml"] = "" }))
    box:write({ ["other/profiles.yml"] = "p: {outputs: {t: {type: duckdb, path: x.duckdb, schema: y}}}" })
    local env = { DBT_ENGINE_PROFILES_DIR = "other", DBT_ENGINE_PROFILE = "p", DBT_ENGINE_TARGET = "t" }
    assert.same(
      { "x.y.m" },
      names("routes", tables.merge(env, { DBT_PROFILES_DIR = ".", DBT_PROFILE = "shop", DBT_TARGET = "dev" }))
    )
  end)

  it("S46: reads an ephemeral model without an alias", function()
    local nodes = { ["model.shop.e"] = { alias = "", config = { materialized = "ephemeral" } }, ["model.shop.m"] = {} }
    box:write(projects.shop({ ["m.json"] = projects.manifest(nodes) }))
    assert.same(
      { ["wh.s.e"] = false, ["wh.s.m"] = "pub.s.m" },
      Sandbox.routes(box:json("routes --dbt-manifest m.json"))
    )
  end)

  it("S46: gives a manifest of dbt 2 its pointers, unless the flag or the variable says no", function()
    local function has_pointer(version, flag, env)
      local node = { alias = "m_v1", version = 1, latest_version = 1 }
      box:write(projects.shop({
        ["dbt_project.yml"] = HEAD
          .. (flag and ("flags: {latest_version_pointer_enabled_by_default: %s}"):format(flag) or ""),
        ["m.json"] = projects.manifest({ ["model.shop.m.v1"] = node }, { dbt_version = version }),
      }))
      return #names("routes --dbt-manifest m.json", { DBT_LATEST_VERSION_POINTER_ENABLED_BY_DEFAULT = env }) == 2
    end
    assert.same({ false, true }, { has_pointer("1.12.3"), has_pointer("2.0.0-preview.1") })
    assert.same({ false, false }, { has_pointer("2.0.0", "false"), has_pointer("2.0.0", "true", "off") })
    assert.is_true(has_pointer("2.0.0", "false", "1"))
  end)

  it("joins a pointer's settings from every level, and never guesses what a macro calls it", function()
    box:write(projects.shop({
      ["dbt_project.yml"] = HEAD .. "models: {+latest_version_pointer: {enabled: true}}",
      ["models/m_v1.sql"] = "{{ config(latest_version_pointer={'alias': ' now '}) }}",
      ["models/m.yml"] = "models: [{name: m, versions: [{v: 1}]}]",
    }))
    assert.same({ "wh.s.m_v1", "wh.s.now" }, names())
    box:write({
      ["macros/p.sql"] = "{% macro generate_latest_version_pointer_alias(a, node) %}{{ run_query('') }}{% endmacro %}",
    })
    box:fails("routes", "macros/p.sql", "generate_latest_version_pointer_alias")
    local node =
      { alias = "m_v1", version = 1, latest_version = 1, config = { latest_version_pointer = { enabled = true } } }
    local manifest = projects.manifest({ ["model.shop.m.v1"] = node })
    box:write({ ["m.json"] = manifest:gsub("^{", '{"macros":{"macro.shop.generate_latest_version_pointer_alias":{}},') })
    box:fails("routes --dbt-manifest m.json", "generate_latest_version_pointer_alias")
    box:edit("macros/p.sql", "{{ run_query('') }}", "{{ node.name }}_newest")
    assert.same({ "wh.s.m_newest", "wh.s.m_v1" }, names("routes --dbt-manifest m.json"))
    box:write({ ["macros/p.sql"] = false })
    box:write({
      ["policies/dbt.lua"] = hook("import", "local m = inherited(model, ctx) m.pointer = 'm_latest' return m"),
    })
    assert.same({ "wh.s.m_latest", "wh.s.m_v1" }, names("routes --dbt-manifest m.json"))
  end)
end)
