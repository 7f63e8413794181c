-- Random histories in which SQLMesh changes its state and tables between vlroute's commands.
-- VLROUTE_HISTORIES says how many to run, and VLROUTE_SEED where to start.
local Source = require("vlroute.owners.sqlmesh.source")
local fault_of = require("spec.lifecycle.owner_history")

describe("random histories of projects that share SQLMesh's state", function()
  it("keep every published view true to that state, whichever projects an apply loads", function()
    local first = tonumber(os.getenv("VLROUTE_SEED")) or 1
    for seed = first, first - 1 + (tonumber(os.getenv("VLROUTE_HISTORIES")) or 40) do
      local fault = fault_of(seed)
      assert(not fault, fault)
    end
  end)

  it("find a broken view if an apply does not follow the other projects' models", function()
    local follow, faults = Source.follow, ""
    finally(function()
      Source.follow = follow
    end)
    Source.follow = nil
    for seed = 1, 40 do
      faults = faults .. (fault_of(seed) or "")
      if faults:find("%S+ is broken$") then
        return
      end
    end
    error("no history found one")
  end)
end)
