-- Plays the project in the folder arg[1] for arg[2] seconds, and prints the time and the probe's three outputs.
AudioEngine:set_backend("None (Dummy)", "", ""):set_buffer_size(256)
local session, probe = load_session(arg[1], "test"), nil
for route in session:get_routes():iter() do
	for index = 0, 1 do
		local processor = route:nth_plugin(index)
		if not processor:isnil() and processor:name():find("probe") then
			probe = processor
		end
	end
end
sleep(0.5)
session:request_roll(ARDOUR.TransportRequestSource.TRS_UI)
while session:transport_sample() < 48000 * tonumber(arg[2]) do
	sleep(0.02)
	local line = "probe " .. session:transport_sample() / 48000
	for index = 0, 2 do
		line = line .. " " .. ARDOUR.LuaAPI.get_processor_param(probe, index, false)
	end
	print(line)
end
close_session()
