local native = require("vlroute.native.yaml")

describe("the YAML parser", function()
  it("gives events with their lines, anchors, styles and tags", function()
    local parser <close> = native.parser("a: &x ['b']\n!!str c: *x\n")
    for _, event in ipairs({
      { "map", 1 },
      { "scalar", 1, nil, "a", true },
      { "list", 1, "x" },
      { "scalar", 1, nil, "b", false },
      { "close", 1 },
      { "scalar", 2, nil, "c", true, "tag:yaml.org,2002:str" },
      { "alias", 2, "x" },
      { "close", 3 },
      { "end", 3 },
    }) do
      assert.same(event, { parser:next() })
    end
    assert.equal("end", (parser:next()))
  end)

  it("keeps its text alive", function()
    local parser <close> = native.parser(("word"):rep(100))
    collectgarbage()
    assert.equal(("word"):rep(100), (select(4, parser:next())))
  end)

  it("goes on giving the error once it has met one", function()
    local parser <close> = native.parser("\n'open")
    local fault = { parser:next() }
    assert.equal("error", fault[1])
    assert.matches("quoted scalar that starts on line 2", fault[3])
    assert.same(fault, { parser:next() })
  end)
end)
