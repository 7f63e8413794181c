-- The @model decorators of Python files.
local choose_dialect = require("spec.fuzz.dialect")
local header = require("vlroute.owners.files.header")
local python = require("vlroute.owners.files.python")

return function(input)
  for _, file in ipairs(python.read(input, "models/m.py", "models/m.py", choose_dialect(input))) do
    header.check(file)
    header.render(file, { a = "text" })
  end
end
