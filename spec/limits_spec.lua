-- Past each stated limit the program refuses, within a cap on memory and time. docs/limits.md lists them.
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local tables = require("vlroute.base.tables")

local CONFIG = "gateways: {g: {connection: {type: duckdb, database: db.duckdb}}}\nmodel_defaults: {dialect: duckdb}\n"

-- AddressSanitizer reserves terabytes, so it cannot run under a cap on address space.
local is_sanitized = fs.read_bytes(Sandbox.PROGRAM, 1 << 30):find("__asan" .. "_init", 1, true)
local CAPPED = (is_sanitized and "" or "ulimit -v 500000; ") .. 'exec timeout 120 "$VLROUTE" '

local function lines(count, line)
  local made = {}
  for i = 1, count do
    made[i] = line:gsub("PREVIOUS", i - 1):gsub("THIS", i) .. "\n"
  end
  return table.concat(made)
end

local function config(text)
  return { ["config.yaml"] = CONFIG .. text }
end

local function model(text)
  return { ["models/m.sql"] = text }
end

local function python(arguments)
  return { ["models/m.py"] = ("@model(%s)\ndef execute(): pass\n"):format(arguments) }
end

local DEEP = 100000
local NUMBERS = "[" .. lines(400, "THIS,"):gsub("\n", "") .. "0]"

-- By name: the files, then what the error must hold.
local CASES = {
  ["nested YAML"] = { config("variables: " .. ("["):rep(DEEP)), "config.yaml:3: values are nested more than 100 deep" },
  ["aliases of aliases"] = {
    config("variables:\n  a0: &a0 [x]\n" .. lines(40, "  aTHIS: &aTHIS [*aPREVIOUS, *aPREVIOUS]")),
    "more than 2000000 values",
  },
  ["variables of a .env file that repeat each other"] = {
    { [".env"] = "A0=xx\n" .. lines(60, "ATHIS=${APREVIOUS}${APREVIOUS}") },
    ".env:26: the values come to more than 64 MiB",
  },
  ["nested Jinja tags"] = { config(("{% if 1 %}"):rep(DEEP)), "config.yaml:3", "nested more than 100 deep" },
  ["nested Jinja brackets"] = { config("a: {{ " .. ("("):rep(DEEP) .. " }}"), "config.yaml:3" },
  ["a long Jinja sum"] = { config("a: {{ 1" .. (" + 1"):rep(DEEP) .. " }}"), "config.yaml:3" },
  ["Jinja loops"] = { config(("{% for i in " .. NUMBERS .. " %}"):rep(4) .. ("{% endfor %}"):rep(4)), "1000000 steps" },
  ["Jinja text that doubles"] = { config("{% set a = 'x' %}" .. ("{% set a = a ~ a %}"):rep(60)), "grows too long" },
  ["a pattern that backtracks"] = {
    config("environment_catalog_mapping: {'(a+)+b$': c}"),
    "config.yaml:3",
    "limit",
    command = "routes " .. ("a"):rep(50) .. "bc",
  },
  ["nested brackets in a query"] = {
    model("MODEL (name s.m); SELECT " .. ("("):rep(DEEP)),
    "1000 brackets",
    command = "plan",
  },
  ["nested blueprints"] = {
    model("MODEL (name s.@{a}, blueprints " .. ("("):rep(DEEP) .. (")"):rep(DEEP) .. ")"),
    "m.sql:1: values are nested more than 100 deep",
  },
  ["too many blueprints"] = {
    model("MODEL (name s.@{a}, blueprints (" .. lines(100001, "(a := tTHIS),") .. ")); SELECT 1"),
    "m.sql:1: this model has more than 100000 blueprints",
  },
  ["blueprints that multiply"] = {
    model(
      ("MODEL (name s.@{a}, blueprints @EACH(L, x -> @EACH(L, y -> @EACH(L, z -> @EACH(L, w -> (a := x))))))"):gsub(
        "%f[%a]L%f[%A]",
        NUMBERS
      )
    ),
    "m.sql:1: this model has more than 100000 blueprints",
  },
  ["nested Python arguments"] = {
    python("'s.m', blueprints=" .. ("["):rep(DEEP) .. ("]"):rep(DEEP)),
    "m.py:1: the argument blueprints is nested too deeply",
  },
  ["nested macros"] = {
    model("MODEL (name " .. ("@IF(@VAR('a', "):rep(500) .. "x" .. ("), a, b)"):rep(500) .. "); SELECT 1"),
    "m.sql:1: the model's name is computed",
  },
  ["nested JSON"] = {
    { ["deep.json"] = ("["):rep(DEEP) },
    "deep.json:1: not valid JSON: values are nested more than 200 deep",
    command = "state import deep.json --yes",
  },
  ["a policy that never ends"] = {
    tables.merge(model("MODEL (name s.m); SELECT 1"), {
      ["policies/precedence.lua"] = "return { gateway = function() while true do end end }",
    }),
    "precedence.lua:1",
  },
}

describe("the limits refuse", function()
  local box = Sandbox.each()

  local function refuses(command, ...)
    local result = box:shell(CAPPED .. command)
    assert.equal(1, result.status, result.err)
    assert.is_nil(result.err:find("stack traceback", 1, true), result.err:sub(1, 500))
    assert.is_true(#result.err < 2000, result.err:sub(1, 500))
    for _, fragment in ipairs({ ... }) do
      assert.matches(fragment, result.err, 1, true)
    end
  end

  for name, case in tables.sorted(CASES) do
    it(name, function()
      box:write(config("")):write(case[1])
      refuses(case.command or "routes", table.unpack(case, 2))
    end)
  end

  it("a file that is too large, without reading it", function()
    box:write(config("")):write(model("MODEL (name s.m, kind SEED (path '../big.csv'))"))
    assert.equal(0, box:shell("truncate -s 65M models/big.sql; truncate -s 1025M big.csv").status)
    refuses("check", "models/big.sql: cannot be read: File too large", "big.csv: cannot be read", "up to 64 MiB")
  end)

  it("a file without an end", function()
    refuses("routes --config /dev/zero", "/dev/zero: cannot be read: File too large")
  end)
end)
