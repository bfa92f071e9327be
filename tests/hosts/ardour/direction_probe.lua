ardour({ ["type"] = "dsp", name = "Direction probe", license = "MIT", author = "Ormia", description = [[
Shows X, Y and Z of a steady AmbiX signal]] })

function dsp_ioconfig()
	return { { audio_in = -1, audio_out = -1 } }
end

function dsp_params()
	local function output(name)
		return { ["type"] = "output", name = name, min = -1, max = 1 }
	end
	return { output("x"), output("y"), output("z") }
end

function dsp_run(ins, _, samples)
	for index, channel in ipairs({ 4, 2, 3 }) do
		CtrlPorts:array()[index] = ins[channel]:array()[samples]
	end
end
