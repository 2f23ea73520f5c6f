"""Builds rcan_depth with colcon or with pip."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = 'rcan_depth'
# On a robot rosdep provides these. Listing them as requirements would have pip replace the
# NumPy and OpenCV that the distro's own packages were built against.
LIBRARIES = [
    'numpy',
    'opencv-python-headless',
    'aiohttp',
    'PyJWT',
    'cryptography',
    'prometheus_client',
    'PyYAML',
    'scipy',
]
TOOLS = ['rosbags>=0.11.9', 'av', 'rich', 'matplotlib', 'shapely']
JAZZY_WHEELS = ['ros-jazzy-rclpy[fastrtps]==7.1.6', 'ros-jazzy-common-interfaces==5.3.6']
TEST = ['pytest', 'pytest-xdist', 'hypothesis', 'playwright', 'rcan']
LINT = ['ruff>=0.17,<0.18', 'mypy>=2.5,<2.6', 'types-PyYAML']


def files(pattern: str) -> list[str]:
    """List the files that match, as setuptools wants them."""
    return sorted(str(path) for path in Path().glob(pattern))


setup(
    name=NAME,
    version='0.1.0',
    description='Depth-camera obstacle zones, a cmd_vel safety gate and an RCAN bridge for ROS 2',
    maintainer='Placeholder maintainer',
    maintainer_email='placeholder@example.invalid',
    license='Apache-2.0',
    python_requires='>=3.10',
    packages=find_packages(include=[NAME, f'{NAME}.*']),
    package_data={NAME: ['py.typed'], f'{NAME}.web': ['page/*'], f'{NAME}.demo': ['page/*']},
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{NAME}']),
        (f'share/{NAME}', ['package.xml']),
        (f'share/{NAME}/launch', files('launch/*.launch.py')),
        (f'share/{NAME}/config', files('config/*.*')),
        (f'share/{NAME}/config/cameras', files('config/cameras/*')),
        (f'share/{NAME}/config/robots', files('config/robots/*')),
    ],
    install_requires=['setuptools'],
    extras_require={
        'offline': LIBRARIES + TOOLS,
        'standalone': JAZZY_WHEELS + LIBRARIES + TOOLS,
        'test': TEST,
        'lint': LINT,
    },
    zip_safe=False,
    entry_points={
        'console_scripts': [
            f'depth_zones = {NAME}.bringup.executables:depth_zones',
            f'safety_gate = {NAME}.bringup.executables:safety_gate',
            f'rcan_bridge = {NAME}.bringup.executables:rcan_bridge',
            f'incident_recorder = {NAME}.bringup.executables:incident_recorder',
            f'{NAME} = {NAME}.cli.main:main',
        ],
    },
)
