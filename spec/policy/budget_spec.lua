local native = require("vlroute.native.guard")

describe("the native guard", function()
  local find = native.metered("find", string.find)

  local function run(code, ...)
    return native.run(coroutine.create(code), 50000, 1 << 20, 60, code, ...)
  end

  it("rehearses a pattern just as Lua matches it", function()
    local items = { "a", "b", ".", "%a", "%D", "%(", "[ab]", "[^a]", "[a-c1]", "[]%d]", "[a-]", "%s", "$", "^" }
    local whole = { "%b()", "%f[%w]", "%f[^a]", "(a*)%1", "(.)%1", "()", "(b?)", "((a)b-)", "()%1" }
    local quantifiers, letters = { "", "", "*", "+", "-", "?" }, "aaabb1() -]"
    local seed, stopped = 7, 0
    local function pick(count)
      seed = (seed * 1103515245 + 12345) % 2147483648
      return seed // 65536 % count + 1
    end
    -- Only a search that gets past the bar meets the part that never ends.
    local trap, bait = "|" .. ("z*"):rep(12) .. "y", "|" .. ("z"):rep(12)
    for _ = 1, 6000 do
      local pattern, text = "^", ""
      for _ = 1, pick(3) do
        pattern = pattern .. (pick(4) == 1 and whole[pick(#whole)] or items[pick(#items)] .. quantifiers[pick(6)])
      end
      for _ = 2, pick(5) do
        local at = pick(#letters)
        text = text .. letters:sub(at, at)
      end
      local expected = (text .. bait):find(pattern .. "|") and "steps" or "done"
      stopped = stopped + (expected == "steps" and 1 or 0)
      assert.equal(expected, (run(find, text .. bait, pattern .. trap)), pattern .. " on " .. text)
    end
    assert.is_true(stopped > 300)
  end)

  it("leaves a malformed pattern for Lua to refuse", function()
    for _, pattern in ipairs({ "%", "[", "[^", "[%", "[]", "%b", "%ba", "%f", "%fa", ".)", "%1", "(%1)", ("("):rep(40) }) do
      assert.equal("error", (run(find, "aaa", pattern)), pattern)
    end
  end)

  it("charges a search only for the text that it passes", function()
    assert.equal("done", (run(find, ("x"):rep(1e6), "x")))
    assert.equal("steps", (run(find, ("x"):rep(1e6), "y")))
  end)

  it("stops at the processor's time limit, whatever steps are left", function()
    local function spin()
      repeat
      until false
    end
    assert.equal("steps", (native.run(coroutine.create(spin), 1 << 60, 1 << 20, 0, spin)))
  end)

  it("gives results, and lifts its limits afterwards", function()
    assert.same({ 1, 2 }, { select(3, run(table.unpack, { 1, 2 })) })
    assert.equal("memory", (run(string.rep, "x", 2 << 20)))
    assert.equal(2 << 20, #("x"):rep(2 << 20))
  end)

  it("raises for a thread that is not idle", function()
    local dead = coroutine.create(error)
    coroutine.resume(dead)
    for _, thread in ipairs({ dead, (coroutine.running()) }) do
      assert.error_matches(function()
        native.run(thread, 1, 1, 1, print)
      end, "not idle")
    end
  end)
end)
