local jinja = require("vlroute.formats.jinja")
local re = require("vlroute.owners.dbt.macros.re")
local values = require("vlroute.formats.jinja.values")

-- Each with what Python 3.10 gives.
local CASES = {
  { "re.sub('x*', '-', 'abxd')", "-a-b--d-" },
  { "re.sub('(?P<a>é)(b)?', '\\\\g<a>\\\\2\\\\1\\\\.', 'éébé', count=2)", "éé\\.ébé\\.é" },
  { "re.sub('^A|\\\\Z', '_', 'a\\\\nab\\n', flags=re.I + re.M)", "_\\nab\n_" },
  { "re.split('(_)|-', 'a_b-c')", "['a', '_', 'b', None, 'c']" },
  { "re.split('\\\\b', 'a b', maxsplit=2)", "['', 'a', ' b']" },
  { "re.findall('(\\\\w)(\\\\d)?', 'a1b')", "[('a', '1'), ('b', '')]" },
  { "re.findall('\\\\w+', 'größe x')", "['größe', 'x']" },
  { "re.match('b', 'ab') is none", "True" },
  { "re.search('(?P<n>b)(c)?', 'ab').groups()", "('b', None)" },
  { "re.search('(?P<n>b)', 'ab')['n'] ~ re.search('(b)', 'ab')[1]", "bb" },
  { "re.fullmatch('a|ab', 'ab').group()", "ab" },
  { "re.compile('_+').sub('.', 'a__b')", "a.b" },
  { "re.escape('a.b-c d_e')", "a\\.b\\-c\\ d_e" },
}

describe("modules.re", function()
  for _, case in ipairs(CASES) do
    it("gives " .. case[1], function()
      assert.equal(case[2], jinja.text("{{ " .. case[1] .. " }}", { re = re }))
    end)
  end

  for _, call in ipairs({ "match('(', '')", "match('a{,2}', 'a')", "sub('a', '\\\\2', 'a')", "match('a', 'a').span()" }) do
    it("refuses " .. call, function()
      assert.is_table(select(2, values.attempt(jinja.text, "{{ re." .. call .. " }}", { re = re })))
    end)
  end
end)
