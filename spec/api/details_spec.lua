local details = require("vlroute.api.details")
local tables = require("vlroute.base.tables")

describe("the words for a change of shape", function()
  local function words(before, after)
    return tables.map(details.of_action({ shape = { before = before, after = after } }), function(detail)
      return (detail.widens and "! " or "") .. table.concat({ detail.says, detail.value, detail.was }, ": ")
    end)
  end

  it("tell the columns that are newly shown from those that are hidden", function()
    assert.same({ "! newly shows: a", "hides: c" }, words({ hide = { "a", "B" } }, { hide = { "b", "c" } }))
    assert.same({ "! newly shows: c", "hides: a" }, words({ columns = { "a", "b" } }, { columns = { "b", "c" } }))
    assert.same({ "! newly shows: a" }, words({ hide = { "a" } }, nil))
    assert.same({ "! newly shows: a", "shows only: a, b" }, words({ hide = { "a" } }, { columns = { "a", "b" } }))
    assert.same({ "shows only: b" }, words({ hide = { "a" } }, { columns = { "b" } }))
    assert.same({ "reorders its columns: b, a: a, b" }, words({ columns = { "a", "b" } }, { columns = { "b", "a" } }))
    assert.same(
      { "! newly shows every column that it does not hide, and no longer just: a", "hides: z" },
      words({ columns = { "a" } }, { hide = { "z" } })
    )
  end)

  it("take a mask, a filter or secure that changes or goes for one that lets more through", function()
    assert.same(
      { "! changes the mask on a: y: x", "! removes the mask on b: x", "adds the mask on c: z" },
      words({ replace = { a = "x", b = "x" } }, { replace = { a = "y", c = "z" } })
    )
    assert.same({ "hides: a", "removes the mask on a: x" }, words({ replace = { a = "x" } }, { hide = { "a" } }))
    assert.same({ "adds the filter: x", "is secure" }, words(nil, { where = "x", secure = true }))
    assert.same(
      { "! removes the filter: x", "! is not secure" },
      words({ where = "x", secure = true }, { secure = false })
    )
    assert.same({ "! is not secure" }, words(nil, { secure = false }))
    assert.same({ "changes the description: b: a" }, words({ description = "a" }, { description = "b" }))
    assert.matches("^! what it hid is not known", words({ is_lost = true }, nil)[1])
  end)

  it("spell out characters that cannot be seen", function()
    assert.same({ "adds the filter: a<U+001B>[2K<U+202E>é\nb" }, words(nil, { where = "a\27[2K\u{202E}é\r\nb" }))
  end)
end)
