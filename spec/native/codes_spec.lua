local codes = require("vlroute.native.codes")

describe("SQLMesh's checksums", function()
  it("gives CRC-32's check value", function()
    assert.equal(0xCBF43926, codes.crc32("123456789"))
    assert.equal(0, codes.crc32(""))
  end)

  it("gives what md5sum gives, at each length around the end of a block", function()
    for _, length in ipairs({ 0, 1, 55, 56, 57, 63, 64, 65, 119, 120, 300 }) do
      local text = ("aé0"):rep(length):sub(1, length)
      local md5sum = assert(io.popen(("printf %%s '%s' | md5sum"):format(text)))
      assert.equal(md5sum:read(32), codes.md5(text))
      md5sum:close()
    end
  end)
end)

describe("Base64", function()
  it("is padded, and takes any byte", function()
    for plain, encoded in pairs({ [""] = "", f = "Zg==", fo = "Zm8=", foobar = "Zm9vYmFy", ["\255\0\254"] = "/wD+" }) do
      assert.equal(encoded, codes.base64(plain))
      assert.same({ plain }, { codes.from_base64(encoded), codes.from_base64(encoded .. "{") })
    end
  end)
end)
