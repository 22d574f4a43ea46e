-- Changes the charge in slot ARGV[1] by ARGV[2]. The keys and the first write are as in reserve.lua.
redis.call('HDEL', KEYS[1], 'none')
local is_new = not KEYS[2] or redis.call('SET', KEYS[2], 1, 'NX', 'EX', 60)
if is_new and redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then
  redis.call('HINCRBY', KEYS[1], ARGV[1], ARGV[2])
end
