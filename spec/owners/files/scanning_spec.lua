local dialects = require("vlroute.model.dialects")
local scanner = require("vlroute.native.sql")
local sql = require("vlroute.owners.files.sql")

describe("scanning files ahead", function()
  local dialect = dialects.get("duckdb")
  local _, most = scanner.scanner(dialect.syntax)

  local function text_of(number)
    return ("MODEL (name s.m%d%s;\nSELECT * FROM s.t%d"):format(number, number % 7 == 0 and "" or ")", number)
  end

  for _, count in ipairs({ 0, 1, most - 1, most, most + 1, 2 * most, 3 * most + 5 }) do
    it(("gives each of %d texts once, in order, with what scanning it alone gives"):format(count), function()
      local visited = 0
      sql.scan_each(count, text_of, dialect, function(number, text, scanned)
        visited = visited + 1
        assert.same({ visited, text_of(visited), (scanner.scan(text, dialect.syntax)) }, { number, text, scanned })
      end)
      assert.equal(count, visited)
    end)
  end
end)
