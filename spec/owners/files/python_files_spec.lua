local Sandbox = require("spec.support.sandbox")
local dialects = require("vlroute.model.dialects")
local python = require("vlroute.owners.files.python")

describe("a Python file", function()
  local function read(text)
    return python.read("from sqlmesh import model\n" .. text, "models/m.py", "models/m.py", dialects.get("duckdb"))
  end

  local DEF = "\ndef execute(context):\n    return frame(NAME, SETTINGS)\n"

  describe("gives its decorator a constant", function()
    for _, text in ipairs({
      'NAME = "s.m"\n@model(NAME)',
      'NAME: Final[str] = (\n"s"  # it\'s\n".m"\n)\n@model(name=NAME)',
      'S = "s"\nNAME = \\\nS + ".m"\nSIZE = len(NAME)\n@model(NAME)',
      'S = "s"\n@model(f"{S}.m")',
      '@model("%s.m" % "s")',
      'S = "s"\nNAME = "%s.%s" % (S, "m")\n@model(NAME)',
      'PARTS = {"schema": "s"}\n@model("%(schema)s.m" % PARTS)',
      'S = "s"\n@model("{}.{table}".format(S, table="m"))',
      'PARTS = dict(a="s")\n@model("{a}.{0}".format("m", **PARTS))',
      'SETTINGS = {"name": "s.m"}\n@model(SETTINGS["name"])',
      'BASE = dict(name="s.m")\nSETTINGS = dict(owner="a", **BASE)\n@model(**SETTINGS)',
      'DOC = """\nNAME = "s.other"\n"""\nNAME = "s.m"\n@model(NAME)',
    }) do
      it(text, function()
        local files, warnings = read(text .. DEF)
        assert.same({ "s.m", {} }, { files[1].properties.name, warnings })
      end)
    end
  end)

  describe("has no constant in what may change", function()
    for _, text in ipairs({
      'NAME = "s.a"\nNAME = "s.b"\n@model(NAME)',
      'NAME = "s.a"\nNAME += "b"\n@model(NAME)',
      'NAME = "s.a"\nif x:\n    NAME = "s.b"\n@model(NAME)',
      'NAME = "s.a"\nif x: pass\nelse: NAME = "s.b"\n@model(NAME)',
      'NAME = "s.a"\nA = NAME = "s.b"\n@model(NAME)',
      'NAME = "s.a"\nA = 1; NAME = "s.b"\n@model(NAME)',
      'NAME = "s.a"\nA, NAME = 1, "s.b"\n@model(NAME)',
      'NAME = "s.a"\nA = (NAME := "s.b")\n@model(NAME)',
      'NAME = "s.a"\nfrom os import NAME\n@model(NAME)',
      'NAME = "s.a"\nfrom os import *\n@model(NAME)',
      'NAME = "s.a"\ndef f():\n    global NAME\n    NAME = "s.b"\n@model(NAME)',
      'NAME = "s.a"\nglobals()["NAME"] = "s.b"\n@model(NAME)',
      'NAME = "s.a" if x else "s.b"\n@model(NAME)',
      'NAME = "s.a"\ndef make(NAME):\n    @model(NAME)',
      'S = {"n": "s.a"}\nS["n"] = "s.b"\n@model(S["n"])',
      'S = {"n": "s.a"}\nT = [S]\nT[0].update(n="s.b")\n@model(S["n"])',
      'S = {"n": "s.a"}\nT = change(S)\n@model(S["n"])',
      'S = dict(n="s.a", **others())\n@model(S["n"])',
      'S = "s"\n@model(f"{S!r}.m")',
      '@model("%s.m" % schema())',
      '@model("%s.%s" % ["s", "m"])',
      '@model("{}.{}".format("s"))',
      '@model("{a}.m".format(a="s", **others()))',
      '@model("{0.real}.m".format(1))',
      'A = "s"\n' .. ("A = A + A\n"):rep(3) .. "@model(A)",
    }) do
      it(text, function()
        assert.equal("@python()", read(text .. DEF)[1].properties.name)
      end)
    end
  end)

  it("keeps a variable's braces in an f-string, and pads a number", function()
    assert.equal("@{area}.m007", read('N = 7\n@model(f"@{{area}}.m{N:03d}")' .. DEF)[1].properties.name)
  end)

  it("gives up on constants that double", function()
    for _, doubling in ipairs({ "OLD + OLD", '"{0}{0}".format(OLD)' }) do
      local lines = { 'A0 = "s"' }
      for i = 1, 60 do
        lines[#lines + 1] = ("A%d = %s"):format(i, doubling:gsub("OLD", "A" .. i - 1))
      end
      assert.equal("@python()", read(table.concat(lines, "\n") .. "\n@model(A60)")[1].properties.name)
    end
  end)

  describe("gets a warning for a model that it may define otherwise", function()
    for text, line in pairs({
      ['model("s.m")(execute)'] = 2,
      ['define = model\n@define("s.m")\ndef f(): pass'] = 2,
      ['import functools\ndefine = functools.partial(model, kind="FULL")'] = 3,
      ["import sqlmesh as sm\nfor n in NAMES:\n    sm.model(n)(f)"] = 3,
      ['def a(): b()\ndef b(): model("s.m")(f)\na()'] = 4,
      ['class Ours(model): pass\n@Ours("s.m")\ndef f(): pass'] = 3,
      ['from company import table\n@table("s.m")\ndef f(): pass'] = 3,
      ["from .shared import table\n@table\ndef f(): pass"] = 3,
      ['from company import *\n@table("s.m")\ndef f(): pass'] = 3,
      ['import company.tables\nt = company.tables.make("s.m")'] = 3,
      ['from company import table\n@model("s.a")\ndef f(): pass\ntable("s.b")'] = 5,
      ["import company.tables"] = 2,
      ['exec(open("other.py").read())'] = 2,
      ['if flag:\n    @model("s.m")\n    def f(): pass'] = 3,
      ['from company import model\n@model("s.m")\ndef f(): pass'] = 3,
    }) do
      it(text, function()
        local _, warnings = read(text)
        assert.same({ { file = "models/m.py", line = line } }, { warnings[1] and warnings[1].origin, warnings[2] })
      end)
    end
  end)

  describe("gets no warning", function()
    for _, text in ipairs({
      "",
      "from .orders import execute\nfrom models.shared import *",
      "import logging\nfrom dataclasses import dataclass\nlog = logging.getLogger()\n@dataclass\nclass A: pass",
      "def table(name):\n    return model(name)",
      'from company import columns, timed\nC = columns()\n@model("s.m", columns=columns())\n@timed\ndef f(): pass',
      '@model("s.m")\ndef f():\n    model = fit()\n    return model(1)',
      '# model("s.m")(f)\nTEXT = """\nmodel("s.m")(f)\n"""\nOPTIONS = dict(model="a")',
    }) do
      it(text, function()
        assert.same({}, (select(2, read(text))))
      end)
    end
  end)

  describe("in a project", function()
    local box = Sandbox.each()

    local function write(text)
      return box:write({
        ["config.yaml"] = "gateways: {one: {connection: {type: duckdb, database: wh.duckdb}}}\nvariables: {v: c.d}",
        ["models/m.py"] = "from sqlmesh import model\n" .. text,
      })
    end

    for arguments, expected in pairs({
      ['"s.@{a}", blueprints=[{"a": f"{x}{y}"} for x, y in [("p", 1), ("q", -2)]]'] = { "s | p1", "s | q-2" },
      ['"@{v}.m"'] = { "c.d | m" },
      ['"s.m", kind=ModelKindName["FULL"].value, gateway=""'] = { "s | m" },
      ['"s.m", enabled="@IF(false, false, NULL)"'] = { "s | m" },
      ['"s.m", enabled=None'] = {},
      ['"s.m", enabled=not True'] = {},
    }) do
      it("is routed with " .. arguments, function()
        local found = {}
        for i, route in ipairs(write(("@model(%s)"):format(arguments) .. DEF):json("routes").routes) do
          found[i] = route.model.schema .. " | " .. route.model.name
        end
        assert.same(expected, found)
      end)
    end

    it("is refused if a computed is_sql decides its kind", function()
      write('@model("s.m", is_sql=choose())' .. DEF):fails("routes", "models/m.py:2", "kind is computed")
    end)

    it("is named in a warning on every run, cached or not", function()
      write(DEF .. 'model("s.m")(execute)')
      for _, command in ipairs({ "routes", "routes", "check", "plan" }) do
        assert.matches("warning: models/m.py:5: this use of model may define a model", box:ok(command).err, 1, true)
      end
    end)
  end)
end)
