local Sandbox = require("spec.support.sandbox")
local dialects = require("vlroute.model.dialects")
local header = require("vlroute.owners.files.header")
local problems = require("vlroute.base.problems")
local seeds = require("vlroute.formats.seeds")
local tables = require("vlroute.base.tables")

local DUCKDB = dialects.get("duckdb")

-- `options` are csv_settings, but for `columns`, which is written as in a MODEL block.
local function read(text, options, dialect)
  local csv_settings = tables.merge(options)
  local columns = csv_settings.columns and header.columns(csv_settings.columns, DUCKDB)
  csv_settings.columns = nil
  return seeds.parse(text, { seed = "seed.csv", csv_settings = csv_settings, columns = columns }, dialect or DUCKDB)
end

local function heading(seed)
  local columns = tables.map(seed.columns, function(column)
    return column.name .. ":" .. (column.type or column.inferred)
  end)
  return table.concat(columns, " ")
end

-- The values of a column that is declared as `type`, in a file that has these.
local function column_of(type, ...)
  local text = "k,v\n" .. table.concat(tables.map({ ... }, function(value)
    return ('x,"%s"\n'):format(value)
  end))
  return tables.map(read(text, { columns = ("(v %s)"):format(type) }).rows, function(row)
    return row[1]
  end)
end

local function refusal(reader, ...)
  local ok, fault = pcall(reader, ...)
  assert(not ok and problems.is_failure(fault), ok and "it was read" or fault)
  assert.is_string(fault.problems[1].help)
  return tostring(fault)
end

local function refuses(fragment, text, options)
  assert.matches(fragment, refusal(read, text, options), 1, true)
end

describe("a plain seed", function()
  it("has the types and values that SQLMesh gives it", function()
    local seed = read([[
Id,Order Date,gap,flag,flag_gap,empty,real,padded,,Id,missing,word,mixed,huge
1,2030-01-05,1,true,True,,1.50, 1 ,x,a,NA,yes,1,99999999999999999999
2,2030-02-05,,FALSE,,,1e3,+2,y,b,n/a x,no,a,1
]])
    assert.equal(
      "id:integer order date:text gap:float flag:boolean flag_gap:text empty:float real:float padded:integer"
        .. " unnamed: 8:text id.1:text missing:text word:text mixed:text huge:text",
      heading(seed)
    )
    assert.same({
      {
        "1",
        "2030-01-05",
        "1",
        "true",
        "true",
        false,
        "1.50",
        "1",
        "x",
        "a",
        false,
        "yes",
        "1",
        "99999999999999999999",
      },
      { "2", "2030-02-05", false, "false", false, false, "1e3", "2", "y", "b", "n/a x", "no", "a", "1" },
    }, seed.rows)
  end)

  it("keeps leading zeros, and digits that a double would lose", function()
    local seed = read("zip,id,share\n00501,9007199254740993,0.5\n75001,,0\n")
    assert.equal("zip:text id:integer share:float", heading(seed))
    assert.same({ "00501", "9007199254740993", "0.5" }, seed.rows[1])
  end)

  it("folds its names for the dialect", function()
    assert.equal("ID:integer Unit Price:integer", heading(read("id,Unit Price\n1,2", nil, dialects.get("snowflake"))))
  end)

  it("reads quotes, and line ends within them", function()
    assert.same({ { 'a "b", c', "x\ny" }, { '5" tall', "z" } }, read('a,b\n"a ""b"", c","x\r\ny"\n5" tall,z').rows)
  end)

  it("may have one column, or no rows", function()
    assert.same({ { "a; b" }, { false }, { "c" } }, read('name\na; b\n\n""\nc\n').rows)
    assert.equal("a:text b:text", heading(read("a,b\n")))
  end)
end)

describe("a seed from a spreadsheet", function()
  local CLEAN = "id,name,price\n1,Zoë,1234.5\n2,Ann,-0.25\n"
  local utf16 = "\255\254"
    .. CLEAN:gsub(utf8.charpattern, function(character)
      return string.pack("<I2", utf8.codepoint(character))
    end)

  for name, text in
    tables.sorted({
      ["a byte-order mark and CRLF"] = "\u{FEFF}" .. CLEAN:gsub("\n", "\r\n"),
      ["CR alone"] = CLEAN:gsub("\n", "\r"),
      ["UTF-16"] = utf16,
      ["tabs"] = CLEAN:gsub(",", "\t"),
      ["bars"] = CLEAN:gsub(",", "|"),
      ["semicolons and decimal commas"] = "id;name;price\n1;Zoë;1234,5\n2;Ann;-0,25\n",
      ["points between thousands"] = "id;name;price\n1;Zoë;1.234,5\n2;Ann;−0,25\n",
      ["spaces between thousands"] = "id;name;price\n1;Zoë;1\u{202F}234,5\n2;Ann;-0,25\n",
      ["commas between thousands"] = 'id,name,price\n1,Zoë,"1,234.5"\n2,Ann,-0.25\n',
      ["a sep= line"] = "sep=:\n" .. CLEAN:gsub(",", ":"),
      ["spaces after the commas"] = CLEAN:gsub(",", ", "),
      ["blank rows"] = "\n,,\n" .. CLEAN:gsub("\n", "\n,,\n \n"),
      ["empty columns on the right"] = CLEAN:gsub("\n", ",,\n"),
      ["a title"] = "Prices\n" .. CLEAN,
      ["a padded title and a note"] = "Prices;;\nAs of;2030-01-31;\n;;\n" .. CLEAN:gsub(",", ";"),
      ["a title with a comma, above semicolons"] = "Prices, net\n" .. CLEAN:gsub(",", ";"),
      ["capitals and spaces in the header"] = CLEAN:gsub("id,name,", "ID ,Name,"),
    })
  do
    it("is read alike with " .. name, function()
      assert.same(read(CLEAN), read(text))
      local declared = { columns = "(price DECIMAL(9, 2), name TEXT)" }
      assert.same({ { "1234.5", "Zoë" }, { "-0.25", "Ann" } }, read(text, declared).rows)
    end)
  end

  it("takes a doubtful number's decimal mark from the other values", function()
    assert.same({ { "1.250" }, { "2.5" } }, read("a;\n1,250;\n2,5;\n").rows)
    assert.same({ { "1250", "2.5" } }, read("a;b\n1.250;2,5\n").rows)
    assert.same({ { "1.250", "2.5" } }, read("a;b\n1.250;2.5\n").rows)
    assert.same({ { "1.250", "x" } }, read("a;b\n1.250;x\n", { delimiter = ";" }).rows)
  end)

  it("leaves as text what only looks like a number", function()
    assert.same({ { "1,2", "100,200", "1.5" } }, read('a,b,c\n"1,2","100,200",1.5\n').rows)
    assert.same({ { "555 123 456", "192.168.100.200" } }, read("a;b\n555 123 456;192.168.100.200\n").rows)
  end)

  it("is refused where it can be read in two ways", function()
    refuses('seed.csv:3: "1,250" in column "b" could be 1250 or 1.250', "a;b\nx;7\ny;1,250\n")
    refuses('seed.csv:2: "1.250" in column "b" could be 1250 or 1.250', "a;b\nx;1.250\n")
    refuses("both ',' and ';' could be", "name;price, net\nx;1,5\n")
    refuses('seed.csv:2: the header could be "Smith, John", or "name"', "name\nSmith, John\nDoe, Jane\n")
    refuses('seed.csv:2: the header could be "de,Germany", or "code,"', "code,\nde,Germany\nfr,France\n")
    refuses('seed.csv:3: the header could be "id,price"', "Prices, net\n\nid,price\n1,2\n")
  end)

  it("is refused, with the line, where it is broken", function()
    refuses('seed.csv:4: the row "3,4,5" has 3 values, and the header 2', 'a,b\n"1\n",2\n3,4,5\n')
    refuses('seed.csv:3: the row "Source: us" has 1 value', "a,b\n1,2\nSource: us\n")
    refuses('seed.csv:3: the row "p,q,r" has 3 values', "a,b\nx,y\np,q,r\n1,2\n")
    refuses("seed.csv:2: the quotes of", 'a,b\n1,"open\n2,x\n')
    refuses("seed.csv:2: the quotes of", 'a,b\n1,"open\n2,"x"\n')
    refuses("the seed is empty", "\n,\n")
    refuses("a workbook", "PK\3\4\0\0")
    refuses("zero byte", "a,b\n1,\0\n")
  end)
end)

describe("csv_settings", function()
  it("set the characters of the format", function()
    assert.same({ { "x,y", "2" } }, read("a\tb\nx,y\t2", { delimiter = "\\t" }).rows)
    assert.same({ { "x|y", "2" } }, read("a||b\nx|y||2", { delimiter = "||" }).rows)
    assert.same({ { "x", "2" } }, read("a  b\nx \t2", { delimiter = "\\s+" }).rows)
    assert.same({ { "it's, ok", '"' } }, read("a,b\n'it''s, ok',\"", { quotechar = "'" }).rows)
    assert.same({ { 'a"b', "c,d" } }, read('a,b\n"a\\"b",c\\,d', { escapechar = "\\", doublequote = "false" }).rows)
    assert.same({ { "x", "y, z" } }, read('a,b\n x,  "y, z"', { skipinitialspace = "TRUE" }).rows)
    assert.same({ { "x\ny", "2" } }, read("a,b~x\ny,2~\n", { lineterminator = "~" }).rows)
  end)

  it("say what is missing", function()
    local text = "A,b\nNA,-1\n,?\n"
    assert.same({ { "NA", "-1" }, { "", "?" } }, read(text, { keep_default_na = "false" }).rows)
    assert.same({ { false, "-1" }, { false, false } }, read(text, { na_values = "?" }).rows)
    assert.same({ { false, false }, { false, false } }, read(text, { na_values = "(-1, '?')" }).rows)
    local by_column = { na_values = "(A = ('', '?'), b = (-1))", keep_default_na = "false" }
    assert.same({ { "NA", false }, { false, "?" } }, read(text, by_column).rows)
  end)

  it("name an encoding, which is never guessed", function()
    refuses('seed.csv:2: "Zo\\xEB" is not UTF-8', "a\nZo\235\n")
    assert.same({ { "Zoë €" } }, read("a\nZo\235 \128\n", { encoding = "latin-1" }).rows)
    assert.same({ { "Zoë" } }, read("a\rZo\145\r", { encoding = "mac_roman" }).rows)
    assert.same({ { "あ" } }, read("a\n\130\160\n", { encoding = "shift_jis" }).rows)
    assert.same({ { "ZoÃ«" } }, read("a\nZoë\n", { encoding = "latin1" }).rows) -- valid UTF-8 too
    assert.same({ { "Zoë" } }, read("\239\187\191a\nZoë\n", { encoding = "utf-8" }).rows)
    refuses("byte order mark of Unicode, but its model says cp1252", "\239\187\191a\nZoë\n", { encoding = "cp1252" })
    refuses("seed.csv:2: this line is not in the encoding ascii", "a\n\235", { encoding = "ascii" })
    refuses("klingon is no encoding", "a\n\235", { encoding = "klingon" })
  end)

  it("are checked", function()
    refuses("delimeter is none of the csv_settings", "a", { delimeter = ";" })
    refuses("should be one character", "a", { quotechar = "" })
    refuses("should be true or false", "a", { doublequote = "perhaps" })
  end)
end)

describe("a declared column", function()
  it("must be in the header, once", function()
    refuses(
      "seed.csv:1: the header should have the declared column c once, and has a and b",
      "a,b\n",
      { columns = "(c INT)" }
    )
    refuses("the declared column a once", "a,a\n", { columns = "(a INT)" })
  end)

  it("of text keeps its values as they are written", function()
    assert.same({ "007", "1.50", "TRUE", " ", false }, column_of("VARCHAR(9)", "007", "1.50", "TRUE", " ", ""))
  end)

  it("of numbers takes either decimal mark, and is never rounded to a whole", function()
    assert.same({ "1.5", "1234.25", false }, column_of("DECIMAL(9, 2)", "1,5", "1.234,25", " "))
    assert.same({ "007", "2", "1234567" }, column_of("INT", "007", "2.0", "1,234,567"))
    assert.matches(':3: "2.5" in column "v" is not a whole number', refusal(column_of, "INT", "1", "2.5"))
    assert.matches(':2: "12%" in column "v" is not a number', refusal(column_of, "DOUBLE", "12%"), 1, true)
    assert.matches(':3: "2,5" in column "v" has another decimal mark', refusal(column_of, "DOUBLE", "1.5", "2,5"))
    assert.matches("could be 1234 or 1.234", refusal(column_of, "DOUBLE", "1,234"))
  end)

  it("of booleans takes the usual words and no others", function()
    assert.same({ "true", "false", "true", false }, column_of("BOOLEAN", "Yes", "0", " T", ""))
    assert.matches('"maybe" in column "v" is neither', refusal(column_of, "BOOLEAN", "maybe"))
  end)

  it("of dates takes any spelling that has one meaning", function()
    for spelling in
      ("2030-1-5|2030/01/05|20300105|5.1.2030|5 Jan 2030|Sat, January 5th, 2030|05-JAN-2030 9:00"):gmatch("[^|]+")
    do
      assert.same({ "2030-01-05" }, column_of("DATE", spelling), spelling)
    end
    assert.same({ "2030-02-01", "2030-01-31" }, column_of("DATE", "01/02/2030", "31/01/2030"))
    assert.same({ "2030-01-02", "2030-01-31" }, column_of("DATE", "01/02/2030", "1/31/2030"))
  end)

  it("of dates refuses the rest", function()
    assert.matches(':3: "01/02/2030" .* day or its month first', refusal(column_of, "DATE", "1/1/2030", "01/02/2030"))
    assert.matches(":3: .* the other way round", refusal(column_of, "DATE", "31/01/2030", "01/31/2030"))
    assert.matches("four digits", refusal(column_of, "DATE", "05-Jan-30"))
    assert.matches("no day of the calendar", refusal(column_of, "DATE", "2030-02-29"))
    assert.matches("not a date", refusal(column_of, "DATE", "47487"))
  end)

  it("of timestamps or times takes a 12-hour clock and an offset", function()
    assert.same(
      { "2030-01-31 00:05:00", "2030-01-31 12:00:00", "2030-01-30 23:30:00.25", "2030-01-31 00:00:00" },
      column_of("TIMESTAMP", "1/31/2030 12:05 AM", "2030-01-31 12:00 p.m.", "2030-01-31T00:30:00.25+01", "2030-01-31")
    )
    assert.same({ "2030-01-31 01:00:00-05:30" }, column_of("TIMESTAMP WITH TIME ZONE", "2030-01-31 1:00-0530"))
    assert.same({ "17:45:00" }, column_of("TIME", "5:45 PM"))
    assert.matches("not a date", refusal(column_of, "TIMESTAMP", "2030-01-31 17:00 CST"))
  end)

  it("of another type is left to the engine", function()
    assert.same({ "[1, 2]" }, column_of("INT[]", "[1, 2]"))
  end)
end)

describe("applying a seed", function()
  local box = Sandbox.each()

  before_each(function()
    box:write({
      ["config.yaml"] = "gateways: {g: {connection: {type: duckdb, database: db.duckdb}}}\nmodel_defaults: {dialect: duckdb}",
      ["models/prices.sql"] = [[MODEL (name shop.prices, columns (zip TEXT, city TEXT, day DATE, price DECIMAL(9, 2)),
        kind SEED (path '../seeds/my prices.csv', csv_settings (encoding = 'cp1252', na_values = ('-', '?'))))]],
    })
  end)

  it("puts a spreadsheet's values in the table", function()
    box:write({
      ["seeds/my prices.csv"] = "Preise;;;\r\nZip;City;Day;Price\r\n01067;K\246ln;01.02.2030;1.234,50\r\n;;;\r\n1;?;-;-\r\n",
    })
    box:ok("apply --yes")
    assert.same(
      { { "01067", "Köln", "2030-02-01", "1234.50" }, { "1", false, false, false } },
      box:sql("SELECT * FROM db.shop.prices ORDER BY zip")
    )
  end)

  it("builds nothing from a doubtful one", function()
    box:write({ ["seeds/my prices.csv"] = "zip,city,day,price\n1,x,01/02/2030,1\n" })
    box:fails("apply --yes", "my prices.csv:2", "01/02/2030", "2030-01-31")
    assert.same({}, box:tables())
  end)
end)
