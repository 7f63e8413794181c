-- Stands where `sqlmesh` would. From the checkout's root: vlroute run replay.lua SANDBOX WAREHOUSE NUMBER
package.path = "./?.lua;" .. package.path
local Sandbox = require("spec.support.sandbox")
local recording = require("spec.owners.sqlmesh.story.recording")
local warehouses = require("spec.owners.sqlmesh.story.warehouses")

local box = setmetatable({ path = arg[1], env = {} }, Sandbox)
os.exit(recording.replay(tonumber(arg[3]), box, warehouses[arg[2]]))
