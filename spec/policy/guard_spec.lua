local Sandbox = require("spec.support.sandbox")
local policies = require("spec.support.policies")

describe("the guard", function()
  local box = Sandbox.each()

  local function write(body)
    policies.project(box):write({ ["policies/precedence.lua"] = policies.hook("published_catalog", body) })
  end

  local function fails(body, ...)
    write(body)
    return box:fails("routes", "policies/precedence.lua:2: the hook published_catalog failed for sales.orders", ...)
  end

  -- What an expression gives within a hook.
  local function value_of(expression, before)
    write(("%s return 'x', tostring(%s)"):format(before or "", expression))
    return box:json("explain orders").decisions[3].reason
  end

  for name, body in pairs({
    ["a loop"] = "while true do end",
    ["a loop around pcall"] = "while true do pcall(function() while true do end end) end",
    ["a loop in a message handler"] = "xpcall(function() while true do end end, function() while true do end end)",
    ["a loop in __close"] = "local _ <close> = setmetatable({}, {__close = function() repeat until nil end})",
    ["a pattern that backtracks"] = "string.find(('a'):rep(40), ('a*'):rep(40) .. 'b')",
    ["the same as a method, in pcall"] = "pcall(function() return ('a'):rep(40):gsub(('a-'):rep(40) .. 'b', '') end)",
    ["a plain search that is quadratic"] = "(('a'):rep(2e6)):find(('a'):rep(1e6) .. 'b', 1, true)",
    ["a repeat of nothing"] = "local _ = (''):rep(1 << 60)",
    ["a move of nothing"] = "table.move({}, 1, 1 << 60, 1)",
    ["an insert into an endless list"] = "table.insert(setmetatable({}, {__len = function() return 1 << 60 end}), 1, 1)",
  }) do
    it("stops " .. name, function()
      fails(body, "ran for too long")
    end)
  end

  for name, body in pairs({
    ["a string that doubles"] = "local s = 'x' while true do s = s .. s end",
    ["a huge repeat"] = "local _ = ('x'):rep(1 << 30)",
    ["a table that grows"] = "local t, s = {}, ('x'):rep(1e6) while true do t[#t + 1] = s .. #t end",
    ["a pcall that would carry on"] = "pcall(string.rep, 'x', 1 << 30) return 'x'",
  }) do
    it("stops " .. name, function()
      fails(body, "too much memory")
    end)
  end

  it("names a runaway once, and a fault or a wrong answer once with a count", function()
    for i = 1, 30 do
      box:write({ [("models/m%d.sql"):format(i)] = ("MODEL (name s.m%d); SELECT 1"):format(i) })
    end
    write("while true do end")
    assert.equal(1, select(2, box:fails("routes"):gsub("error:", "")))
    for body, cause in pairs({
      ["error('no ' .. model.name)"] = "failed for s.m1: no m1",
      ["return { 'pub', n = 1.5 }"] = 'for s.m1: it returned { "pub", n = 1.5 }',
      ["return { print = error }"] = "it returned { print = a function }",
    }) do
      write(body)
      assert.equal(
        1,
        select(2, box:fails("routes", cause, "and for 30 more: s.m10, s.m11, s.m12, ..."):gsub("error:", ""))
      )
    end
  end)

  it("logs values with their line on every run, as text that is safe to print", function()
    write("ctx.log(model.name, model.tags, { 1, ['a b'] = '\\27[2J\\n' }, nil)")
    for _ = 1, 2 do
      assert.matches(
        '^log: policies/precedence.lua:%d+: "orders", { daily = true, pii = true }, { 1, %["a b"%] = "\\027%[2J\\n" }, nil\n$',
        box:ok("routes").err
      )
    end
  end)

  it("gives the line and cause of an error", function()
    fails("error('at 12:30: no', 0)", ": at 12:30: no")
    fails("error({ message = 'in a table' })", "in a table")
    fails("error(setmetatable({}, {__tostring = function() while true do end end}))", "raised a table value")
    fails("local function f() return 1 + f() end f()", "stack overflow")
    fails("io.open('x')", "global 'io'", "help: a policy only returns values")
    fails("inherited()", "inherited takes")
    fails("local _ = ('x'):find('[')", "malformed pattern")
  end)

  it("changes nothing when a hook fails", function()
    write("error('no')")
    box:fails("apply --yes", "precedence.lua:2")
    assert.same({}, box:json("environments").environments)
    assert.is_false(box:exists("physical.duckdb"))
  end)

  it("refuses answers that are nonsense", function()
    for _, answer in ipairs({ "42", "false", "{}", "' '", "model", "tostring" }) do
      write("return " .. answer)
      box:fails("routes", "policies/precedence.lua:1", "sales.orders")
    end
    write("local t = {} t.t = t return t")
    box:fails("routes", "policies/precedence.lua:1", "holds itself")
  end)

  it("keeps inputs read-only", function()
    for _, body in ipairs({
      "model.name = 'x'",
      "model.tags.new = true",
      "ctx.gateway.virtual_layer_catalog.value = 'x'",
      "rawset(model, 'name', 'x')",
      "table.insert(model.tags, 'x')",
      "for _, gateway in pairs(ctx.gateways) do gateway.name = 'x' end",
      "select(2, next(ctx.gateways)).name = 'x'",
      "rawget(ctx, 'gateway').name = 'x'",
      "local own = { name = 'a', tags = model.tags } inherited(own, ctx) own.tags.x = 1",
    }) do
      fails(body, "read-only")
    end
    fails("setmetatable(model, nil)", "protected metatable")
  end)

  it("lets inputs be read as any table", function()
    write("local list = ctx.project.variables.list\nlocal seen = {}\n" .. [[
      for tag in pairs(model.tags) do seen[#seen + 1] = tag end
      for _, item in ipairs(list) do seen[#seen + 1] = item end
      seen[#seen + 1] = #list .. table.concat(list, "+") .. select("#", table.unpack(list))
      seen[#seen + 1] = tostring(({ [ctx.gateway] = "same" })[ctx.gateways.main])
      return "x", table.concat(seen, " ") .. require("vlroute").json.encode(list)]])
    box:write({ ["vlroute.yaml"] = "variables: {list: [a, b]}" })
    assert.equal('daily pii a b 2a+b2 same["a","b"]', box:json("explain orders").decisions[3].reason)
  end)

  it("withholds effects, clocks and randomness", function()
    local names = "io or os or load or dofile or loadfile or debug or package or print or collectgarbage or coroutine"
    assert.equal("nil", value_of(names .. " or math.random or string.dump or ('').dump or getmetatable('')"))
    assert.equal("nil", value_of("require('vlroute').apply or getmetatable(require('vlroute').json.list())"))
    fails("require('os')", "there is no policies/os.lua")
    fails("require('../x')", "require takes the name")
    fails("setmetatable({}, { __gc = type })", "__gc")
    fails("ctx.read('/proc/uptime')", "differs from run to run")
  end)

  it("withholds secrets", function()
    fails("ctx.env('API_TOKEN')", "API_TOKEN is a secret")
    fails("ctx.read('.env')", "may hold secrets")
  end)

  it("shows no address, and has one order", function()
    assert.equal("table function table %p", value_of("('%s %s %s %%p'):format({}, type, tostring(model))"))
    fails("local _ = ('%-8p'):format('x')", "address")
    fails("for _ in pairs({ [{}] = 1, [{}] = 2 }) do end", "no order")
    local loop = "local t, s = { z = 1, 7, 8, [true] = 1, a = false }, '' for k in %s do s, t[k] = s .. tostring(k) end"
    assert.equal("12aztrue", value_of("s", loop:format("pairs(t)")))
    assert.equal("12aztrue", value_of("s", loop:format("next, t")))
    local sort = "local t = {} for i = 1, 500 do t[i] = i end table.sort(t, function(a, b) return a % 2 < b % 2 end)"
    assert.equal("2 4 500 1 3", value_of("table.concat({ t[1], t[2], t[250], t[251], t[252] }, ' ')", sort))
  end)

  it("gives the resolver as a module of its own", function()
    assert.equal("SALES", value_of("require('vlroute.resolver').fold('sales', 'snowflake')"))
  end)

  describe("with cjson", function()
    local CJSON = "local cjson = require('cjson') "

    it("encodes inputs, with keys in order, and all else as cjson does", function()
      assert.equal('{"daily":true,"pii":true}', value_of("cjson.encode(model.tags)", CJSON))
      local mixed = "cjson.encode({ e = 1, d = { c = 1, b = 2, a = 3 }, c = 1, b = 1, a = 1, [2] = 1 })"
      assert.equal('{"2":1,"a":1,"b":1,"c":1,"d":{"a":3,"b":2,"c":1},"e":1}', value_of(mixed, CJSON))
      local list = "{ 'true/%1', false, nil, {}, { [1.5] = cjson.null }, 1 / 3, { { true } } }"
      local expected = load("local cjson = ... return cjson.encode(" .. list .. ")")(require("cjson"))
      assert.equal(expected, value_of("cjson.encode(" .. list .. ")", CJSON))
      assert.equal("a", value_of([=[cjson.decode('{"k": ["a"]}').k[1]]=], CJSON))
      fails(CJSON .. "cjson.decode('{')", "Expected object key")
      fails(CJSON .. "local t = {} t[1] = t cjson.encode(t)", "holds itself")
    end)

    it("gives each file an instance of its own", function()
      box:write({ ["policies/lib/coarse.lua"] = CJSON .. "cjson.encode_number_precision(2) return cjson" })
      local both = "require('lib.coarse').encode(1.125) .. ' ' .. cjson.encode(1.125)"
      assert.equal("1.1 1.125", value_of(both, CJSON .. "assert(cjson == require('cjson'))"))
    end)

    it("counts its work, and lets no setting lift a limit", function()
      fails(CJSON .. "local s = (' '):rep(1e7) .. 1 for _ = 1, 11 do cjson.decode(s) end", "ran for too long")
      fails(CJSON .. "local s, t = ('x'):rep(1e7), {} for i = 1, 1e4 do t[i] = s end cjson.encode(t)", "was stopped")
      fails(CJSON .. "cjson.encode_sparse_array(false, 0) cjson.encode({ [1e6] = 1 })", "excessively sparse")
      assert.equal("nil", value_of("cjson.new().decode_max_depth", CJSON))
    end)
  end)

  it("lets pcall catch ordinary errors", function()
    assert.equal("no!", value_of("select(2, xpcall(error, function(m) return m .. '!' end, 'no'))"))
  end)

  it("keeps one file's changes to its libraries from all others", function()
    write("return require('lib.meddler') and string.upper('a') .. ('b'):upper() .. tostring(leak)")
    box:write({ ["policies/lib/meddler.lua"] = "string.upper, table.concat, leak = nil, nil, 1" })
    assert.equal("abnil", box:json("routes").routes[1].view.catalog)
  end)

  it("finds a circle of requires, and a loop while a file loads", function()
    write("require('lib.a')")
    box:write({ ["policies/lib/a.lua"] = "\nrequire('lib.b')", ["policies/lib/b.lua"] = "\n\nrequire('lib.a')" })
    box:fails("routes", "policies/lib/b.lua:3", "circle")
    box:write({ ["policies/precedence.lua"] = "\nwhile true do end" })
    box:fails("routes", "policies/precedence.lua:2", "too long")
  end)
end)
