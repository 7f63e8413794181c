local checksums = require("vlroute.owners.sqlmesh.checksums")

describe("SQLMesh's checksums", function()
  it("gives CRC-32's check value", function()
    assert.equal(0xCBF43926, checksums.crc32("123456789"))
    assert.equal(0, checksums.crc32(""))
  end)

  it("gives what md5sum gives, at each length around the end of a block", function()
    for _, length in ipairs({ 0, 1, 55, 56, 57, 63, 64, 65, 119, 120, 300 }) do
      local text = ("aé0"):rep(length):sub(1, length)
      local md5sum = assert(io.popen(("printf %%s '%s' | md5sum"):format(text)))
      assert.equal(md5sum:read(32), checksums.md5(text))
      md5sum:close()
    end
  end)
end)
