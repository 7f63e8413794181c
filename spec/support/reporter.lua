-- Prints what failed and what was skipped, and ends with the counts.
return function()
  local busted = require("busted")
  local handler = require("busted.outputHandlers.base")()

  busted.subscribe({ "suite", "end" }, function()
    for _, skipped in ipairs(handler.pendings) do
      print(("skipped: %s%s"):format(skipped.name, type(skipped.message) == "string" and ": " .. skipped.message or ""))
    end
    for _, list in ipairs({ handler.failures, handler.errors }) do
      for _, failed in ipairs(list) do
        print(("\nFAILED %s\n%s"):format(failed.name, tostring(failed.message):sub(1, 4000)))
      end
    end
    local skipped = handler.pendingsCount > 0 and (", %d skipped"):format(handler.pendingsCount) or ""
    print(
      ("%d passed, %d failed%s"):format(handler.successesCount, handler.failuresCount + handler.errorsCount, skipped)
    )
    return nil, true
  end)

  return handler
end
