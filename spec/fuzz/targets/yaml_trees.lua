-- YAML that is held in C must give the nodes that the usual reader gives.
local limits = require("vlroute.base.limits")
local same_yaml = require("spec.support.same_yaml")

limits.yaml_nodes, limits.nesting = 300, 12
local FILE = assert(os.getenv("FUZZ_SCRATCH")) .. "/schema.yml"

return function(input)
  do
    local file <close> = assert(io.open(FILE, "wb"))
    file:write(input)
  end
  same_yaml(FILE, #input % 2 == 0 and "columns" or nil)
end
