ardour({ ["type"] = "dsp", name = "Width probe", license = "MIT", author = "Ormia", description = [[
An export is stereo, so this puts the sum of all channels on the first and the last channel on the second]] })

function dsp_ioconfig()
	return { { audio_in = -1, audio_out = -1 } }
end

function dsp_run(ins, outs, samples)
	ARDOUR.DSP.copy_vector(outs[1], ins[1], samples)
	for index = 2, #ins do
		ARDOUR.DSP.mix_buffers_no_gain(outs[1], ins[index], samples)
	end
	ARDOUR.DSP.copy_vector(outs[2], ins[#ins], samples)
	for index = 3, #outs do
		ARDOUR.DSP.memset(outs[index], 0, samples)
	end
end
