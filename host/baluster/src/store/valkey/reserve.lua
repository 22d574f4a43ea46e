-- KEYS[1] is a hash from the millisecond at which a charge leaves the window to its tokens.
-- The server's clock is used, so that replicas need not agree on the time.
-- KEYS[2], if given, remembers the result, so that a retry does not charge twice.
local tokens, limit, window, step = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
-- After one write a script may go on writing, even if the server is out of memory.
redis.call('HDEL', KEYS[1], 'none')
local earlier = KEYS[2] and redis.call('GET', KEYS[2])
if earlier then
  return { tonumber(earlier), tokens }
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local used, charges, fields = tokens, {}, redis.call('HGETALL', KEYS[1])
for i = 1, #fields, 2 do
  local expiry, charge = tonumber(fields[i]), math.max(tonumber(fields[i + 1]), 0)
  if expiry > now then
    used = used + charge
    charges[#charges + 1] = { expiry, charge }
  else
    redis.call('HDEL', KEYS[1], fields[i])
  end
end

if used <= limit then
  local slot = (math.floor(now / step) + 1) * step + window
  redis.call('HINCRBY', KEYS[1], string.format('%d', slot), ARGV[1])
  if redis.call('PTTL', KEYS[1]) < slot - now then
    redis.call('PEXPIREAT', KEYS[1], string.format('%d', slot))
  end
  if KEYS[2] then
    redis.call('SET', KEYS[2], string.format('%d', slot), 'EX', 60)
  end
  return { slot, used }
end

table.sort(charges, function(a, b) return a[1] < b[1] end)
for _, charge in ipairs(charges) do
  used = used - charge[2]
  if used <= limit then
    return { 0, charge[1] - now }
  end
end
return { 0, window }
