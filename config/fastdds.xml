<?xml version="1.0" encoding="UTF-8"?>
<!-- The default shared-memory segment, 512 KiB, is smaller than one frame, so frames get lost.
     The segment belongs to the sender: the camera driver needs this profile too. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_frames</transport_id>
        <type>SHM</type>
        <segment_size>33554432</segment_size>
      </transport_descriptor>
      <transport_descriptor>
        <transport_id>udp</transport_id>
        <type>UDPv4</type>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="rcan_depth" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_frames</transport_id>
          <transport_id>udp</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
